// The calls that take long, and so run without the GIL.

#include "handles.hpp"
#include "regraft/compare.hpp"
#include "regraft/io.hpp"
#include "regraft/isomorphism.hpp"
#include "regraft/optimize.hpp"
#include "regraft/partition.hpp"
#include "regraft/rewrite.hpp"
#include "regraft/view.hpp"

namespace regraft::python {
namespace {

using namespace nb::literals;
using nb::detail::const_name;
using Path = std::filesystem::path;
using Names = std::vector<std::string>;
using Sizes = std::map<std::string, std::int64_t>;
using PyReport = Typed<const_name("regraft._records.Report")>;
using PyMatch = Typed<const_name("regraft._records.Match")>;
using PyExplanation = Typed<const_name("regraft._records.Explanation")>;
using PyComparison = Typed<const_name("regraft._records.Comparison")>;
using PyPartition = Typed<const_name("regraft._records.Partition")>;

PyReport from_report(const Report& report) {
  nb::dict rules;
  for (const auto& [name, count] : report.rules) rules[to_text(name)] = count;
  return record("Report", report.rewrites, rules, report.nodes_before, report.nodes_after, report.seconds.rewrite);
}

std::vector<PyMatch> from_matches(const ModelPtr& owner, std::span<const Match> matches) {
  std::vector<PyMatch> all;
  for (const Match& match : matches) {
    nb::dict bindings;
    for (const auto& [name, text] : match.bindings) bindings[to_text(name)] = to_text(text);
    all.emplace_back(record("Match", match.rule, handles(owner, match.roots), handles(owner, match.nodes), bindings));
  }
  return all;
}

std::vector<NodeId> nodes_of(const ModelPtr& owner, nb::handle list) {
  return ids_in(owner, nb::cast<std::vector<PyNode>>(list));
}

PyReport replace_matches(const ModelPtr& self, const RuleSet& rules, const std::vector<PyMatch>& chosen) {
  std::vector<Match> matches;
  matches.reserve(chosen.size());
  for (const PyMatch& match : chosen) {
    matches.push_back({nb::cast<std::string>(match.attr("rule")), nodes_of(self, match.attr("roots")),
                       nodes_of(self, match.attr("nodes"))});
  }
  return from_report(self->rewrite([&](Model& model) { return replace(model, rules, matches); }));
}

PyExplanation explain_rule(const ModelPtr& self, const RuleSet& rules, std::string_view rule, std::string_view node) {
  const Explanation found = self->read([&](const Model& model) { return explain(model, rules, rule, node); });
  nb::list misses;
  for (const Miss& miss : found.misses) {
    misses.append(record("Miss", PyNode{self, miss.node}, miss.matched, to_python(miss.reason)));
  }
  return record("Explanation", from_matches(self, found.matches), misses);
}

PyReport optimize_model(OwnedModel& self, std::optional<std::int64_t> opset, const std::optional<RuleSet>& rules,
                        const Names& skip, const std::map<std::string, std::vector<PyDimension>>& input_shapes,
                        const Sizes& dims, bool freeze_initializers) {
  OptimizeOptions options{
      .opset = opset, .dims = dims, .skip = skip, .freeze_initializers = freeze_initializers, .rules = rules};
  for (const auto& [name, shape] : input_shapes) options.input_shapes[name] = to_shape(shape);
  return from_report(self.rewrite([&](Model& model) { return optimize(model, options); }));
}

PyComparison compare_models(const OwnedModel& self, const OwnedModel& other, const std::map<std::string, Array>& inputs,
                            const Sizes& dims, std::uint64_t seed, std::optional<double> tolerance, std::int64_t runs) {
  CompareOptions options{.inputs = {.seed = seed, .dims = dims}, .timing = {.runs = runs}, .tolerance = tolerance};
  for (const auto& [name, array] : inputs) options.inputs.given.emplace_back(name, to_tensor(array));
  const Comparison found =
      self.read([&, second = other.model](const Model& first) { return compare(first, second, options); });
  nb::list outputs;
  for (const Difference& output : found.outputs) {
    outputs.append(record("Difference", to_text(output.name), output.agrees(), output.largest, output.largest_relative,
                          to_text(to_string(output))));
  }
  const Timing& seconds = found.seconds;
  return record("Comparison", found.agrees(), outputs, seconds.first, seconds.second,
                seconds.first.empty() ? std::nullopt : std::optional(seconds.speedup()));
}

std::vector<PyPartition> partition_model(const ModelPtr& self, const std::vector<PyNode>& supported,
                                         std::string_view name, bool allow_single_node, const Names& non_compute,
                                         bool merge_independent) {
  PartitionOptions options{.allow_single_node = allow_single_node, .merge_independent = merge_independent};
  for (const std::string& op : non_compute) options.non_compute.push_back(operator_named(op));
  const std::vector<NodeId> nodes = ids_in(self, supported);
  std::vector<Partition> partitions;
  const std::vector<NodeId> calls = self->rewrite([&](Model& model) {
    partitions = propose_partitions(model, nodes, options);
    return outline_partitions(model, partitions, name);
  });
  std::vector<PyPartition> all;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const Partition& part = partitions[i];
    all.emplace_back(record("Partition", PyNode{self, calls[i]}, part.nodes.size(), handles(self, part.inputs),
                            handles(self, part.outputs), handles(self, part.forced_by)));
  }
  return all;
}

ModelPtr own(Model model) { return std::make_shared<OwnedModel>(std::move(model)); }

void bind_files(nb::module_& module, nb::class_<OwnedModel>& type) {
  module.def("load_model", [](const Path& path) { return own(unlocked([&] { return load_model(path); })); });
  module.def(
      "model_from_bytes",
      [](const nb::bytes& bytes, const std::optional<Path>& folder) {
        const std::string_view data(bytes.c_str(), bytes.size());
        return own(unlocked([&] { return model_from_bytes(std::string(data), folder.value_or(Path())); }));
      },
      "data"_a, "folder"_a.none());
  module.def(
      "parse", [](std::string_view text) { return own(unlocked([&] { return model_from_text(text); })); }, "text"_a,
      "A model from ONNX text syntax.");
  type.def(
          "save",
          [](const OwnedModel& self, const Path& path, std::optional<bool> external) {
            const auto choice = !external ? ExternalData::Auto : *external ? ExternalData::Always : ExternalData::Never;
            self.read([&](const Model& model) { save_model(model, path, {.external_data = choice}); });
          },
          "path"_a, nb::kw_only(), "external_data"_a = nb::none(),
          "Writes .onnx or .onnxtxt. By default the weights get a data file if they came from one, or pass 2 GB.")
      .def(
          "to_bytes",
          [](const OwnedModel& self) {
            const std::string bytes = self.read(model_to_bytes);
            return nb::bytes(bytes.data(), bytes.size());
          },
          "A serialised ModelProto that holds all its tensors.")
      .def("to_proto",
           [](const ModelPtr& self) -> Typed<const_name("onnx.ModelProto")> {
             return nb::module_::import_("onnx").attr("load_model_from_string")(nb::cast(self).attr("to_bytes")());
           })
      .def(
          "to_text", [](const OwnedModel& self) { return to_text(self.read(model_to_text)); }, "ONNX text syntax.")
      .def(
          "copy", [](const OwnedModel& self) { return own(self.model); },
          "An independent model that shares the weights.");
}

void bind_rewriting(nb::class_<OwnedModel>& type) {
  type.def(
          "apply",
          [](OwnedModel& self, const RuleSet& rules, std::size_t most) {
            return from_report(self.rewrite([&](Model& model) { return apply(model, rules, {.max_rewrites = most}); }));
          },
          "rules"_a, nb::kw_only(), "max_rewrites"_a = 0, "Runs the rules, in place, until none applies.")
      .def("optimize", optimize_model, nb::kw_only(), "opset"_a = nb::none(), "rules"_a = nb::none(),
           "skip"_a = Names(), "input_shapes"_a = nb::dict(), "dims"_a = nb::dict(), "freeze_initializers"_a = false,
           "Runs the standard library and the whole-graph passes, in place.")
      .def(
          "match",
          [](const ModelPtr& self, const RuleSet& rules) {
            return from_matches(self, self->read([&](const Model& model) { return find_matches(model, rules); }));
          },
          "rules"_a, "The matches that `apply` would choose first, of which no two overlap.")
      .def("replace", replace_matches, "rules"_a, "matches"_a,
           "Rewrites these matches and no others. Stale ones are skipped.")
      .def("explain", explain_rule, "rules"_a, "rule"_a, "node"_a = "", "Where a rule fires, and its nearest misses.")
      .def(
          "supported_nodes",
          [](const ModelPtr& self, const RuleSet& rules, std::string_view target) {
            return handles(self, self->read([&](const Model& model) { return supported_nodes(model, rules, target); }));
          },
          "rules"_a, "target"_a, "The nodes that the `target` block of that name covers.")
      .def("partition", partition_model, "supported"_a, "name"_a, nb::kw_only(), "allow_single_node"_a = false,
           "non_compute"_a = Names(), "merge_independent"_a = true,
           "Groups the nodes, and replaces each group by a call of a new local function.")
      .def(
          "extract",
          [](const OwnedModel& self, const Names& inputs, const Names& outputs) {
            return own(self.read([&](const Model& model) { return extract(model, inputs, outputs); }));
          },
          "inputs"_a, "outputs"_a, "The part between those values, as a new model.");
}

void bind_inspection(nb::class_<OwnedModel>& type) {
  type.def("compare", compare_models, "other"_a, nb::kw_only(), "inputs"_a = nb::dict(), "dims"_a = nb::dict(),
           "seed"_a = 0, "tolerance"_a = nb::none(), "runs"_a = TimingOptions().runs,
           "Runs both in ONNX Runtime. With `runs=0` nothing is timed.")
      .def(
          "is_isomorphic",
          [](const OwnedModel& self, const OwnedModel& other) {
            return self.read([second = other.model](const Model& first) { return is_isomorphic(first, second); });
          },
          "other"_a, "Whether the two are the same but for names and the order of nodes.")
      .def("__str__",
           [](const OwnedModel& self) {
             return to_text(self.read([](const Model& model) { return summarize(model); }));
           })
      .def(
          "diff",
          [](const OwnedModel& self, const OwnedModel& other, const std::optional<RuleSet>& rules) {
            return to_text(
                self.read([&, after = other.model](const Model& before) { return summarize(before, after, rules); }));
          },
          "other"_a, "rules"_a = nb::none(), "What `regraft diff` prints.")
      .def(
          "to_html",
          [](const OwnedModel& self, const std::optional<RuleSet>& rules, std::string_view title) {
            return self.read(
                [&](const Model& model) { return rules ? draw_rewrites(model, *rules, title) : draw(model, title); });
          },
          "rules"_a = nb::none(), "title"_a = "model",
          "A page that draws the model, or what the rules do to it. Needs Graphviz.")
      .def(
          "diff_html",
          [](const OwnedModel& self, const OwnedModel& other, const std::optional<RuleSet>& rules,
             std::string_view title) {
            return self.read(
                [&, after = other.model](const Model& before) { return draw_changes(before, after, title, rules); });
          },
          "other"_a, "rules"_a = nb::none(), "title"_a = "changes",
          "A page that draws how the two differ. Needs Graphviz.");
}

}  // namespace

void bind_work(nb::module_& module, nb::class_<OwnedModel>& model) {
  bind_files(module, model);
  bind_rewriting(model);
  bind_inspection(model);
}

}  // namespace regraft::python
