// Which steps from one version of an operator to the next leave a node as it is. Most only allow more types, or add
// something optional whose default is the old behaviour, and the schemas show that. The rest are listed here.

#include "passes/opset_steps.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "onnx/schema.hpp"

namespace regraft::passes {
namespace {

using onnx::Schema;

/// Before raising this, go through ONNX's changelog for steps that belong in kHiddenChanges.
constexpr std::int64_t kNewestReviewed = 27;

bool always(const Model& /*model*/, NodeId /*node*/) { return true; }
bool has_more_outputs(const Model& model, NodeId node) { return model.outputs(node).size() > 1; }
bool has_one_input(const Model& model, NodeId node) { return !model.input(node, 1); }

bool names_text(const Model& model, NodeId node, std::string_view attribute, std::string_view text) {
  const Attribute* setting = model.attribute(node, Symbol(attribute));
  return setting != nullptr && (setting->value == AttributeValue(std::string(text)) ||
                                std::holds_alternative<AttributeReference>(setting->value));
}

/// A change that comparing the two schemas does not reveal.
struct HiddenChange {
  std::string_view op;
  int version;
  bool (*affects)(const Model&, NodeId) = always;
};

constexpr std::array kHiddenChanges = std::to_array<HiddenChange>({
    {"BatchNormalization", 7},                     // Without is_test it was training.
    {"BatchNormalization", 14, has_more_outputs},  // Those outputs meant training.
    {"DFT", 20},                                   // The default axis was 1, and is the last but one.
    {"Dropout", 7},                                // Without is_test it was training.
    {"Dropout", 10, has_more_outputs},             // The mask became bool.
    {"Dropout", 12, has_more_outputs},             // The mask of inference mode became all true.
    {"GridSample", 20},                            // The modes have other names.
    {"GroupNormalization", 21},                    // Scale and bias were for each group, and are for each channel.
    {"Hardmax", 13},                               // These three worked on all the axes from `axis` on.
    {"LogSoftmax", 13},
    {"Softmax", 13},
    {"PRelu", 7},  // The slope was for each channel, and is broadcast from the back.
    {"Resize", 13,
     [](const Model& model, NodeId node) {
       return names_text(model, node, "coordinate_transformation_mode", "tf_half_pixel_for_nn");
     }},
    {"RoiAlign", 16},              // The new attribute's default is not the old behaviour.
    {"Scan", 9},                   // It had a batch axis.
    {"Split", 18, has_one_input},  // Equal parts need num_outputs.
});

bool keeps_attributes(const Model& model, NodeId node, const Schema& before, const Schema& after) {
  const auto is_kept = [&](const onnx::AttributeSchema& old) {
    const onnx::AttributeSchema* now = after.attribute(old.name);
    if (model.attribute(node, old.name) != nullptr) return now != nullptr && now->kind == old.kind;
    return now == nullptr || !old.default_value || now->default_value == old.default_value;
  };
  const auto is_satisfied = [&](const onnx::AttributeSchema& now) {
    return !now.required || model.attribute(node, now.name) != nullptr;
  };
  return std::ranges::all_of(before.attributes, is_kept) && std::ranges::all_of(after.attributes, is_satisfied);
}

bool keeps_inputs(analysis::Analysis& analysis, NodeId node, const Schema& before, const Schema& after) {
  const std::span<const ValueId> inputs = analysis.model().inputs(node);
  if (std::ssize(inputs) < after.min_inputs || std::ssize(inputs) > after.max_inputs) return false;
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    const onnx::Formal* old = before.input(slot);
    const onnx::Formal* now = after.input(slot);
    if (old == nullptr || now == nullptr) return false;
    if (!inputs[slot] || (old->dtypes & ~now->dtypes) == 0) continue;
    const DType dtype = analysis.facts(inputs[slot]).dtype;
    if (dtype != DType::Unknown && !now->allows(dtype)) return false;
  }
  return true;
}

}  // namespace

std::optional<int> breaking_version(analysis::Analysis& analysis, NodeId node, std::int64_t from, std::int64_t to) {
  const Model& model = analysis.model();
  const std::span<const Schema> versions = onnx::schema_versions(model.op(node));
  for (std::size_t i = 1; i < versions.size(); ++i) {
    const Schema& after = versions[i];
    if (after.since <= from || after.since > to) continue;
    const bool is_hidden = std::ranges::any_of(kHiddenChanges, [&](const HiddenChange& change) {
      return change.version == after.since && change.op == after.op.name() && change.affects(model, node);
    });
    if (is_hidden || after.deprecated || !keeps_attributes(model, node, versions[i - 1], after) ||
        !keeps_inputs(analysis, node, versions[i - 1], after)) {
      return after.since;
    }
  }
  return std::nullopt;
}

std::int64_t ir_version_for(std::int64_t opset) {
  constexpr std::array kFirstOpsets{9, 10, 11, 12, 15, 19, 21, 23, 24, 25};  // Of IR version 4, 5, ...
  return 3 + (std::ranges::upper_bound(kFirstOpsets, opset) - kFirstOpsets.begin());
}

std::int64_t newest_upgrade() { return std::min<std::int64_t>(kNewestReviewed, onnx::newest_opset()); }

}  // namespace regraft::passes
