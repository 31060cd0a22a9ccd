#pragma once

#include <memory>
#include <optional>
#include <type_traits>

#include "analysis/analysis.hpp"
#include "convert.hpp"
#include "regraft/model.hpp"

namespace regraft::python {

/// Python's Model. `model` is read and edited only under the GIL; long work is done on a copy.
struct OwnedModel {
  explicit OwnedModel(Model loaded) : model(std::move(loaded)) {}

  /// The model, for an edit.
  Model& edit() {
    ++version;
    analysis.reset();
    return model;
  }

  /// Calls `work` with a copy and without the GIL.
  template <class Work>
  auto read(Work work) const {
    return unlocked([&work, copy = model] { return work(copy); });
  }

  /// The same, and the copy then becomes the model. If `work` throws, the model stays as it was.
  template <class Work>
  auto rewrite(Work work) {
    const std::uint64_t started = version;
    Model copy = model;
    auto result = unlocked([&] { return work(copy); });
    if (version != started)
      throw Error("the model was edited while it was being rewritten, so the rewrite was dropped");
    edit() = std::move(copy);
    return result;
  }

  Model model;
  std::uint64_t version = 0;
  std::unique_ptr<analysis::Analysis> analysis;
};

using ModelPtr = std::shared_ptr<OwnedModel>;

/// Python's Node, Value or Graph: an id, and the model that gives it meaning.
template <class Id>
struct Handle {
  ModelPtr owner;
  Id id;

  const Model& model() const { return owner->model; }
  /// The id, for use in `other`.
  Id in(const ModelPtr& other) const {
    if (owner != other) throw Error("this node or value belongs to another model");
    return id;
  }
  friend bool operator==(const Handle&, const Handle&) = default;
};

using PyNode = Handle<NodeId>;
using PyValue = Handle<ValueId>;
using PyGraph = Handle<GraphId>;

template <class Ids>
auto handles(const ModelPtr& owner, const Ids& ids) {
  std::vector<Handle<std::remove_cvref_t<decltype(*ids.begin())>>> all;
  for (const auto id : ids) all.push_back({owner, id});
  return all;
}

template <class Id>
std::optional<Handle<Id>> handle_or_none(const ModelPtr& owner, Id id) {
  return id ? std::optional(Handle<Id>{owner, id}) : std::nullopt;
}

template <class Id>
std::vector<Id> ids_in(const ModelPtr& owner, const std::vector<Handle<Id>>& all) {
  std::vector<Id> ids;
  ids.reserve(all.size());
  for (const Handle<Id>& handle : all) ids.push_back(handle.in(owner));
  return ids;
}

void bind_graph(nb::module_& module, nb::class_<OwnedModel>& model);
void bind_rules(nb::module_& module);
void bind_verify(nb::module_& module);
void bind_work(nb::module_& module, nb::class_<OwnedModel>& model);

}  // namespace regraft::python
