// The module, its errors, and rule sets.

#include <fmt/format.h>

#include "handles.hpp"
#include "regraft/optimize.hpp"
#include "regraft/rules.hpp"
#include "regraft/view.hpp"
#include "support/overloaded.hpp"

namespace regraft::python {

using namespace nb::literals;

namespace {

using Paths = std::vector<std::filesystem::path>;
using Externs = std::map<std::string, Typed<nb::detail::const_name("collections.abc.Callable[..., object]")>>;
using Params = std::map<std::string, std::string>;

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = record("Error", to_text(error.what()), to_python(error.diagnostics()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

ExternValue from_result(const std::string& name, nb::handle result) {
  if (result.is_none()) return {};
  if (nb::isinstance<nb::str>(result)) return nb::cast<std::string>(result);
  // A NumPy scalar, as `max` and `all` return, counts as the plain number.
  if (is_array(result) && !nb::hasattr(result, "__len__")) return from_result(name, result.attr("item")());
  if (is_array(result)) return to_tensor(result);
  if (nb::isinstance<nb::bool_>(result)) return nb::cast<bool>(result);
  if (nb::isinstance<nb::int_>(result)) return nb::cast<std::int64_t>(result);
  if (nb::isinstance<nb::float_>(result)) return nb::cast<double>(result);
  if (std::optional<Numbers> numbers = to_numbers(result)) {
    return std::visit([](auto& list) { return ExternValue(std::move(list)); }, *numbers);
  }
  throw nb::type_error(
      fmt::format("the extern {} returned a {}, not an array, a number, a string, a list of numbers or None", name,
                  nb::inst_name(result).c_str())
          .c_str());
}

ExternFunction to_extern(const std::string& name, nb::handle callable) {
  if (PyCallable_Check(callable.ptr()) == 0)
    throw nb::type_error(fmt::format("the extern {} is not callable", name).c_str());
  // The rules may be copied and dropped without the GIL.
  const std::shared_ptr<PyObject> kept(callable.inc_ref().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire locked;
    Py_DECREF(object);
  });
  return [name, kept](std::span<const ExternValue> arguments) {
    const nb::gil_scoped_acquire locked;
    nb::list converted;
    for (const ExternValue& argument : arguments) {
      converted.append(std::visit(Overloaded{[](const Tensor& tensor) { return to_python(tensor); },
                                             [](const TensorType& type) { return to_python(type); },
                                             [](const auto& plain) { return nb::cast(plain); }},
                                  argument));
    }
    return from_result(name, nb::handle(kept.get())(*converted));
  };
}

RuleOptions to_options(const Params& params, const Externs& externs) {
  RuleOptions options{.params = params};
  for (const auto& [name, callable] : externs) options.externs[name] = to_extern(name, callable);
  return options;
}

}  // namespace

void bind_rules(nb::module_& module) {
  nb::class_<RuleSet>(module, "RuleSet", "Compiled rules. Immutable; any number of threads may use one at once.")
      .def_prop_ro("names", &RuleSet::names, "In the order written.")
      .def("__getitem__", &RuleSet::rule, "name"_a, "The rule of that name, as a set of one.")
      .def("__iter__",
           [](const RuleSet& self) { return nb::typed<nb::iterator, nb::str>(nb::iter(nb::cast(self.names()))); })
      .def("__len__", [](const RuleSet& self) { return self.names().size(); })
      .def("__add__", &RuleSet::with, "more"_a, "These rules, then those of `more`.")
      .def(
          "without", [](const RuleSet& self, const std::vector<std::string>& names) { return self.without(names); },
          "names"_a, "All but the named rules.")
      .def("__str__", [](const RuleSet& self) { return to_text(summarize(self)); })
      .def(
          "to_html", [](const RuleSet& self, std::string_view title) { return draw(self, title); }, "title"_a = "rules",
          nb::call_guard<nb::gil_scoped_release>(), "A page that draws each rule. Needs Graphviz.");

  module.def("compile", [](std::string_view text, const Params& params, const Externs& externs, std::string_view file) {
    return unlocked([&, options = to_options(params, externs)] { return compile_rules(text, options, file); });
  });
  module.def("load_rules", [](const Paths& paths, const Params& params, const Externs& externs) {
    return unlocked([&, options = to_options(params, externs)] { return load_rules(paths, options); });
  });
  module.def("check", [](const Paths& paths) { return to_python(unlocked([&] { return check_rules(paths); })); });
  module.def("compile_plugin", [](const Paths& paths, const std::filesystem::path& output, const Paths& native) {
    return to_python(unlocked([&] { return compile_plugin(paths, output, native); }));
  });
  module.def(
      "standard_rules", [] { return standard_rules(); }, nb::call_guard<nb::gil_scoped_release>(),
      "The rules that `optimize` runs.");
}

}  // namespace regraft::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro declares it.
  using namespace regraft::python;
  nb::set_leak_warnings(false);  // A rule set and the globals of its externs can hold each other until the exit.
  nb::register_exception_translator(translate);
  module.attr("VERSION") = REGRAFT_VERSION;
  nb::class_<OwnedModel> model(module, "Model",
                               "An ONNX model as a graph that can be edited. `regraft.load` makes one.");
  bind_rules(module);
  bind_graph(module, model);
  bind_work(module, model);
  bind_verify(module);
}
