#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <utility>

#include "regraft/error.hpp"
#include "regraft/tensor.hpp"

// Plain values between C++ and Python. All of it needs the GIL.
namespace regraft::python {

namespace nb = nanobind;

/// An instance of a class of regraft._records.
template <class... Fields>
nb::object record(const char* name, Fields&&... fields) {
  return nb::module_::import_("regraft._records").attr(name)(std::forward<Fields>(fields)...);
}

nb::str to_text(std::string_view bytes);  ///< Replaces what is not UTF-8.
nb::object to_python(const Tensor& tensor);
nb::object to_python(const TensorType& type);
nb::object to_python(const Diagnostic& diagnostic);

bool is_array(nb::handle object);  ///< A NumPy array or scalar.
Tensor to_tensor(nb::handle array);

using Numbers = std::variant<std::vector<std::int64_t>, std::vector<double>>;
/// Nothing unless it is a list or tuple of numbers.
std::optional<Numbers> to_numbers(nb::handle list);

/// A size, a name, or None.
using PyDimension = std::optional<std::variant<std::int64_t, std::string>>;
std::vector<Dimension> to_shape(const std::vector<PyDimension>& dimensions);

/// An object whose type the stubs give as `kName`.
template <nb::detail::descr kName>
struct Typed : nb::object {
  static constexpr auto Name = kName;
  using nb::object::object;
  Typed(nb::object value) : nb::object(std::move(value)) {}
  static bool check_(nb::handle /*value*/) { return true; }
};

using Array = Typed<nb::detail::const_name("numpy.typing.NDArray[typing.Any]")>;
using PyDiagnostic = Typed<nb::detail::const_name("regraft._records.Diagnostic")>;

std::vector<PyDiagnostic> to_python(std::span<const Diagnostic> diagnostics);

/// Runs `work`, which must not touch Python, while other threads run.
template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace regraft::python
