#include "convert.hpp"

#include <algorithm>

namespace regraft::python {

nb::str to_text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

nb::object to_python(const Tensor& tensor) {
  nb::list strings;
  for (const std::string& text : tensor.storage().strings) strings.append(nb::bytes(text.data(), text.size()));
  return nb::module_::import_("regraft._arrays")
      .attr("to_array")(static_cast<int>(tensor.dtype()), tensor.shape(),
                        nb::bytes(tensor.bytes().data(), tensor.bytes().size()), strings);
}

bool is_array(nb::handle object) { return nb::hasattr(object, "__array__"); }

Tensor to_tensor(nb::handle array) {
  const nb::object parts = nb::module_::import_("regraft._arrays").attr("from_array")(array);
  const auto dtype = static_cast<DType>(nb::cast<int>(parts[0]));
  auto shape = nb::cast<Shape>(parts[1]);
  if (dtype != DType::String) {
    const auto bytes = nb::cast<nb::bytes>(parts[2]);
    return Tensor::from_bytes(dtype, std::move(shape), {static_cast<const std::byte*>(bytes.data()), bytes.size()});
  }
  Tensor::Storage storage{.dtype = dtype, .shape = std::move(shape)};
  for (const nb::bytes& text : nb::cast<std::vector<nb::bytes>>(parts[3])) {
    storage.strings.emplace_back(text.c_str(), text.size());
  }
  return Tensor(std::move(storage));
}

nb::object to_python(const TensorType& type) {
  const nb::object dtype = type.dtype == DType::Unknown ? nb::none() : nb::object(to_text(to_string(type.dtype)));
  if (!type.shape) return record("TensorType", dtype, nb::none());
  nb::list shape;
  for (const auto& [size, name] : *type.shape) {
    shape.append(size >= 0 ? nb::cast(size) : name ? nb::object(to_text(name.text())) : nb::none());
  }
  return record("TensorType", dtype, nb::tuple(shape));
}

std::vector<Dimension> to_shape(const std::vector<PyDimension>& dimensions) {
  std::vector<Dimension> shape(dimensions.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!dimensions[axis]) continue;
    if (const auto* name = std::get_if<std::string>(&*dimensions[axis])) {
      shape[axis].name = Symbol(*name);
    } else if (shape[axis].size = std::get<std::int64_t>(*dimensions[axis]); shape[axis].size < 0) {
      throw Error("a dimension cannot be negative; give a name, or None");
    }
  }
  return shape;
}

nb::object to_python(const Diagnostic& diagnostic) {
  constexpr const char* kSeverities[] = {"error", "warning", "note"};
  return record("Diagnostic", kSeverities[static_cast<int>(diagnostic.severity)], to_text(diagnostic.file),
                diagnostic.line, diagnostic.column, to_text(diagnostic.message), to_text(diagnostic.hint),
                to_text(to_string(diagnostic)));
}

std::vector<PyDiagnostic> to_python(std::span<const Diagnostic> diagnostics) {
  std::vector<PyDiagnostic> all;
  for (const Diagnostic& diagnostic : diagnostics) all.emplace_back(to_python(diagnostic));
  return all;
}

std::optional<Numbers> to_numbers(nb::handle list) {
  if (!nb::isinstance<nb::list>(list) && !nb::isinstance<nb::tuple>(list)) return std::nullopt;
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  const bool whole = std::ranges::all_of(nb::cast<std::vector<nb::object>>(list),
                                         [](const nb::object& item) { return PyIndex_Check(item.ptr()) != 0; });
  if (whole) return nb::try_cast(list, integers) ? std::optional<Numbers>(std::move(integers)) : std::nullopt;
  return nb::try_cast(list, reals) ? std::optional<Numbers>(std::move(reals)) : std::nullopt;
}

}  // namespace regraft::python
