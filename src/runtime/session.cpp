#include "runtime/session.hpp"

#include <dlfcn.h>
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>

#include "onnx/schema.hpp"
#include "regraft/clone.hpp"
#include "regraft/io.hpp"
#include "support/fail.hpp"
#include "support/temporary_folder.hpp"

namespace regraft::runtime {
namespace {

constexpr const char* kLibrary = "libonnxruntime.so.1";
// What the oldest ONNX Runtime that has our API version takes.
constexpr std::int64_t kNewestIrVersion = 13;
constexpr std::int64_t kNewestOpset = 25;
constexpr std::int64_t kLargestInMemory = std::int64_t{1} << 30;  // Well below protobuf's 2 GB.

Ort::Env* open_runtime() {
  void* const library = dlopen(kLibrary, RTLD_LAZY | RTLD_LOCAL);
  void* const entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (entry == nullptr) fail("cannot load ONNX Runtime: {}", dlerror());
  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) fail("ONNX Runtime {} is too old: regraft needs 1.{}", base->GetVersionString(), ORT_API_VERSION);
  Ort::InitApi(api);
  const auto discard = [](void*, OrtLoggingLevel, const char*, const char*, const char*, const char*) {};
  return new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "regraft", discard, nullptr);
}

Ort::Env& environment() {
  static Ort::Env* const shared = open_runtime();  // Never destroyed: a session can outlive every static object.
  return *shared;
}

/// Whether every standard operator in a graph and in those inside it is the same at ONNX Runtime's newest opset.
bool fits_older_opset(const Model& model, GraphId root) {
  return std::ranges::all_of(model.graphs(), [&](GraphId graph) {
    return model.outermost(graph) != root || std::ranges::all_of(model.nodes(graph), [&](NodeId node) {
             const onnx::Schema* schema = onnx::find_schema(model.op(node), model.opset(root));
             return model.op(node).domain() || (schema != nullptr && schema->since <= kNewestOpset);
           });
  });
}

/// A copy that claims versions which ONNX Runtime knows, if the model claims newer ones. What it really uses of those,
/// ONNX Runtime refuses by name.
std::optional<Model> with_known_versions(const Model& model) {
  std::optional<Model> copy;
  if (model.ir_version > kNewestIrVersion) copy.emplace(model).ir_version = kNewestIrVersion;
  for (const GraphId graph : model.graphs()) {
    if (model.parent(graph) || model.opset(graph) <= kNewestOpset || !fits_older_opset(model, graph)) continue;
    if (!copy) copy.emplace(model);
    copy->import_opset(graph, {}, kNewestOpset);
  }
  return copy;
}

/// A copy without local functions, if some are overloaded: ONNX Runtime 1.24 runs one body for all overloads.
std::optional<Model> without_overloads(const Model& model) {
  const auto is_overload = [](const Function& function) { return !function.erased && !function.overload.empty(); };
  if (std::ranges::none_of(model.functions(), is_overload)) return std::nullopt;
  Model copy = model;
  for (NodeId node(0); node.index < copy.node_limit(); ++node.index) {  // The calls in a body come up in their turn.
    if (copy.is_live(node) && copy.outermost(copy.graph_of(node)) == Model::main_graph() && copy.callee(node)) {
      inline_call(copy, node);
    }
  }
  for (std::size_t index = 0; index < copy.functions().size(); ++index) {
    if (!copy.functions()[index].erased) erase_function(copy, index);
  }
  return copy;
}

Ort::Session open_session(const Model& model, Tuning tuning) {
  Ort::Env& env = environment();
  Ort::SessionOptions options;
  if (tuning == Tuning::Reference) {
    options.SetGraphOptimizationLevel(ORT_DISABLE_ALL).SetIntraOpNumThreads(1).DisableCpuMemArena();
  }
  // Threads that go on spinning after a run would take the cores from the session that is timed next.
  options.AddConfigEntry("session.force_spinning_stop", "1");
  if (model.constant_bytes() <= kLargestInMemory) {
    const std::string bytes = model_to_bytes(model);
    return {env, bytes.data(), bytes.size(), options};
  }
  const TemporaryFolder folder;  // The session maps or reads the weights before this goes.
  const std::filesystem::path path = folder.path() / "model.onnx";
  save_model(model, path, {.external_data = ExternalData::Always});
  return {env, path.c_str(), options};
}

/// It points into `tensor`, whose elements are aligned.
Ort::Value to_value(const Tensor& tensor) {
  const auto type = static_cast<ONNXTensorElementDataType>(tensor.dtype());
  const Shape& shape = tensor.shape();
  if (tensor.dtype() != DType::String && !tensor.bytes().empty()) {
    return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                    const_cast<std::byte*>(tensor.bytes().data()), tensor.bytes().size(), shape.data(),
                                    shape.size(), type);
  }
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size(), type);
  const std::vector<std::string>& strings = tensor.storage().strings;
  for (std::size_t i = 0; i < strings.size(); ++i) {
    std::ranges::copy(strings[i], value.GetResizedStringTensorElementBuffer(i, strings[i].size()));
  }
  return value;
}

Tensor to_tensor(const Ort::Value& value, std::string_view name) {
  if (value == nullptr || !value.HasValue() || !value.IsTensor()) fail("the output '{}' is not a tensor", name);
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const auto dtype = static_cast<DType>(info.GetElementType());
  Shape shape = info.GetShape();
  if (dtype != DType::String) {
    const std::size_t size = byte_count(dtype, shape).value_or(0);
    return Tensor::from_bytes(dtype, std::move(shape), {static_cast<const std::byte*>(value.GetTensorRawData()), size});
  }
  std::vector<std::string> strings(info.GetElementCount());
  for (std::size_t i = 0; i < strings.size(); ++i) strings[i] = value.GetStringTensorElement(i);
  return Tensor({.dtype = dtype, .shape = std::move(shape), .strings = std::move(strings)});
}

}  // namespace

struct Session::State {
  Ort::Session session;
  std::vector<std::string> outputs;
};

Session::Session(const Model& model, Tuning tuning) try {
  const std::optional<Model> inlined = without_overloads(model);
  const std::optional<Model> older = with_known_versions(inlined ? *inlined : model);
  state_ = std::make_unique<State>(State{open_session(older ? *older : inlined ? *inlined : model, tuning), {}});
  for (const Port& port : model.graph(Model::main_graph()).outputs)
    state_->outputs.emplace_back(model.name(port.value));
} catch (const Ort::Exception& error) {
  fail("ONNX Runtime cannot load the model: {}", error.what());
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(const Feed& feed) try {
  std::vector<Tensor> aligned;
  std::vector<Ort::Value> inputs;
  std::vector<const char*> input_names, output_names;
  for (const auto& [name, tensor] : feed) {
    input_names.push_back(name.c_str());
    inputs.push_back(to_value(aligned.emplace_back(tensor.aligned())));
  }
  for (const std::string& name : state_->outputs) output_names.push_back(name.c_str());
  const std::vector<Ort::Value> values =
      state_->session.Run(Ort::RunOptions(nullptr), input_names.data(), inputs.data(), inputs.size(),
                          output_names.data(), output_names.size());
  std::vector<Tensor> outputs(values.size());
  std::ranges::transform(values, state_->outputs, outputs.begin(), to_tensor);
  return outputs;
} catch (const Ort::Exception& error) {
  fail("ONNX Runtime cannot run the model: {}", error.what());
}

}  // namespace regraft::runtime
