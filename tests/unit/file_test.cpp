#include "support/file.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "regraft/io.hpp"
#include "support/wire.hpp"

using namespace regraft;
namespace fs = std::filesystem;

namespace {

struct Folder {
  fs::path path = fs::temp_directory_path() / ("regraft-file-test-" + std::to_string(::getpid()));
  Folder() { fs::create_directory(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  std::ptrdiff_t count() const { return std::distance(fs::directory_iterator(path), {}); }
};

}  // namespace

TEST_CASE("an output that is not committed leaves nothing, and the earlier file as it was") {
  const Folder folder;
  write_file(folder.path / "out", "earlier");
  OutputFile(folder.path / "out").write("later");
  CHECK_THROWS_AS(OutputFile(folder.path / "out").commit_as_new(), Error);
  CHECK(read_file(folder.path / "out") == "earlier");
  CHECK(folder.count() == 1);
}

TEST_CASE("pieces of a mapped file and of memory are written in order") {
  const Folder folder;
  std::string noise(300'000, 0);
  std::ranges::generate(noise, std::minstd_rand(1));
  write_file(folder.path / "in", noise);
  const auto input = MappedFile::open(folder.path / "in");
  wire::Writer message;
  message.message(1, [&] {
    for (int repeat = 0; repeat < 1500; ++repeat) message.message(2, [&] { message.borrow({&noise[repeat], 5000}); });
    message.message(3, [&] { message.borrow(input->bytes().substr(7, 200'000)); });
  });
  OutputFile output(folder.path / "out");
  output.write(message.pieces());
  output.commit();
  const std::string written = read_file(folder.path / "out");
  CHECK((wire::find_bytes(wire::find_bytes(written, 1), 2) == noise.substr(1499, 5000)));
  CHECK((wire::find_bytes(wire::find_bytes(written, 1), 3) == noise.substr(7, 200'000)));
}

TEST_CASE("a tensor past the memory budget lies in a file, and works as any other") {
  std::span<std::byte> bytes;
  const Tensor tensor = Tensor::allocate(DType::UInt8, {std::int64_t{129} << 20}, bytes);
  bytes.back() = std::byte{7};
  allocate_on_disk(std::size_t{64} << 20);  // This takes the pages of the first one out of memory.
  CHECK(tensor.integer_at(tensor.size() - 1) == 7);
  CHECK((read_file("/proc/self/maps").find(" rw-s ") != std::string::npos) == (allocate_on_disk(1) != nullptr));
}

TEST_CASE("the choice of external data is followed, and a new weight goes where the others are") {
  const Folder folder;
  const Tensor weight = Tensor::of_ints(std::vector<std::int64_t>(1000, 3));
  Model model;
  model.add_constant(Model::main_graph(), weight);
  const auto saved = [&](const Model& original, ExternalData choice) {
    save_model(original, folder.path / "m.onnx", {choice});
    return load_model(folder.path / "m.onnx");
  };
  const auto is_external = [&](const Model& loaded) {
    const Tensor& tensor = *loaded.initializer(loaded.graph(Model::main_graph()).initializers.back());
    CHECK(tensor == weight);
    CHECK(folder.count() == (tensor.storage().external ? 2 : 1));
    return tensor.storage().external;
  };
  CHECK(!is_external(saved(model, ExternalData::Auto)));
  model = saved(model, ExternalData::Always);
  CHECK(is_external(model));
  CHECK_THROWS_WITH(model_from_bytes(read_file(folder.path / "m.onnx")), doctest::Contains("no folder"));
  model.erase_unused(model.graph(Model::main_graph()).initializers[0]);
  model.add_constant(Model::main_graph(), weight);
  CHECK(is_external(saved(model, ExternalData::Auto)));
  CHECK(!is_external(saved(model, ExternalData::Never)));
}

TEST_CASE("a model of more than 2 GB is refused where it must hold its tensors") {
  const Tensor weight = Tensor::of_ints(std::vector<std::int64_t>(1 << 17));
  Model model;
  for (int megabytes = 0; megabytes < 2048; ++megabytes) model.add_constant(Model::main_graph(), weight);
  CHECK_THROWS_WITH(model_to_bytes(model), doctest::Contains("2 GB"));
}
