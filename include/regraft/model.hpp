#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "regraft/attribute.hpp"
#include "regraft/id.hpp"
#include "regraft/symbol.hpp"
#include "regraft/tensor.hpp"
#include "regraft/type.hpp"

namespace regraft {

struct OpsetImport {
  Symbol domain;
  std::int64_t version = 0;
  Source source;
};

/// An input, an output or a value_info entry of a graph.
struct Port {
  ValueId value;  ///< Nothing for a value_info entry whose name the graph does not define.
  Source source;
};

/// The main graph, a graph nested in an attribute, or the body of a function.
struct Graph {
  std::string_view name;
  NodeId owner;  ///< The node whose attribute this is, if it is nested.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Port> value_infos;      ///< As read; entries of erased values are not saved.
  std::vector<ValueId> initializers;  ///< May still list erased ones: see Model::is_live.
  std::vector<OpsetImport> opsets;    ///< Empty in a nested graph, which has those of the outermost one.
  Source source;
};

struct Function {
  Op op;
  std::string_view overload;
  GraphId body;
  std::vector<Attribute> defaults;
  bool erased = false;
};

/// What a node carries beside its meaning.
struct NodeLabel {
  std::string_view name;
  std::string_view overload;
  Source source;
  bool inherited = false;  ///< `source` is that of a node that this one replaced: only its metadata applies.
};

/// One input of one node.
struct Use {
  NodeId node;
  std::uint32_t slot = 0;
  friend bool operator==(Use, Use) = default;
};

/// An ONNX model as an operator graph. All its graphs share one table of nodes and one of values, so a node in a
/// nested graph reads an outer value directly and counts among its readers.
///
/// Ids stay valid for the model's life, also after erasure, and mean the same in a copy. Spans and references that
/// a query returns last until the next edit. A copy is independent, and shares only the immutable tensors. Any
/// number of threads may read one model while none edits it.
class Model {
 public:
  class NodeRange;
  class ReaderRange;

  Model();  ///< An empty main graph that imports no opset.

  std::int64_t ir_version = 10;
  Source source;
  bool came_with_data_file = false;  ///< If so, large new tensors are saved as external data.

  // ---- Graphs ----

  static GraphId main_graph() { return GraphId(0); }
  const Graph& graph(GraphId id) const { return graphs_[id.index].graph; }
  /// For names, value_infos, opsets and sources. Inputs, outputs and initializers have their own edits.
  Graph& graph(GraphId id) { return graphs_[id.index].graph; }
  /// The main graph, the bodies of functions, and the graphs nested in those, each before those inside it.
  std::vector<GraphId> graphs() const;
  GraphId parent(GraphId id) const;     ///< The graph round a nested one, or nothing.
  GraphId outermost(GraphId id) const;  ///< The main graph or function body that holds it.
  /// The version of `domain` in force in a graph, or 0. The default is the standard domain.
  std::int64_t opset(GraphId id, Symbol domain = {}) const;
  /// The nodes of one graph in execution order. The current node may be erased while iterating.
  NodeRange nodes(GraphId id) const;

  // ---- Local functions. Each query gives null if there is none ----

  std::span<const Function> functions() const { return functions_; }  ///< The erased ones too.
  const Function* function_named(Op op, std::string_view overload = {}) const;
  const Function* function_with_body(GraphId id) const;
  const Function* callee(NodeId node) const {
    return functions_.empty() ? nullptr : function_named(op(node), label(node).overload);
  }

  // ---- Nodes ----

  Op op(NodeId node) const { return nodes_[node.index].op; }
  GraphId graph_of(NodeId node) const { return nodes_[node.index].graph; }
  std::span<const ValueId> inputs(NodeId node) const { return slice(input_values_, nodes_[node.index].inputs); }
  std::span<const ValueId> outputs(NodeId node) const { return slice(output_values_, nodes_[node.index].outputs); }
  ValueId input(NodeId node, std::size_t slot) const { return at(inputs(node), slot); }  ///< Nothing past the end.
  ValueId output(NodeId node, std::size_t slot = 0) const { return at(outputs(node), slot); }
  std::span<const Attribute> attributes(NodeId node) const { return slice(attributes_, nodes_[node.index].attributes); }
  const Attribute* attribute(NodeId node, Symbol name) const;  ///< Null if the node does not set it.
  const NodeLabel& label(NodeId node) const { return labels_[node.index]; }
  std::string_view name(NodeId node) const { return label(node).name; }
  bool is_live(NodeId node) const { return nodes_[node.index].state == State::Live; }
  bool has_nested_graphs(NodeId node) const { return nodes_[node.index].nests; }
  std::vector<GraphId> nested_graphs(NodeId node) const;
  /// The values of outer graphs that the graphs nested in a node read, each once, in order of first use.
  std::vector<ValueId> captures(NodeId node) const;
  NodeId next(NodeId node) const { return nodes_[node.index].next; }
  NodeId previous(NodeId node) const { return nodes_[node.index].previous; }
  /// Whether `a` runs before `b`, both being live nodes of one graph. Constant time.
  bool precedes(NodeId a, NodeId b) const { return nodes_[a.index].order < nodes_[b.index].order; }
  /// The node itself if it is in `graph`, else the node of `graph` that it is nested in, else nothing.
  NodeId ancestor_in(NodeId node, GraphId graph) const;

  // ---- Values ----

  std::string_view name(ValueId value) const { return details_[value.index].name; }
  GraphId graph_of(ValueId value) const { return values_[value.index].graph; }
  NodeId producer(ValueId value) const { return values_[value.index].producer; }  ///< Nothing if no node makes it.
  std::size_t output_slot(ValueId value) const;  ///< Its position among the outputs of its producer.
  /// Every input that reads the value, in nested graphs too, in the order in which they began to.
  ReaderRange readers(ValueId value) const;
  std::size_t reader_count(ValueId value) const { return values_[value.index].reader_count; }
  bool is_input(ValueId value) const { return values_[value.index].is_input; }
  bool is_output(ValueId value) const { return values_[value.index].output_count != 0; }
  bool is_read(ValueId value) const { return reader_count(value) != 0 || is_output(value); }
  bool is_live(ValueId value) const { return values_[value.index].state == State::Live; }
  /// The stored tensor, or null. It is only a default if `is_overridable`.
  const Tensor* initializer(ValueId value) const;
  bool is_overridable(ValueId value) const {
    return is_input(value) && (ir_version >= 4 || graph_of(value).index != 0);
  }
  /// The type that the file or `declare_type` gave, or null. Except on graph inputs it can be stale.
  const TensorType* declared_type(ValueId value) const;
  bool is_type_redeclared(ValueId value) const { return details_[value.index].redeclared; }

  // ---- Sizes ----

  std::size_t node_count() const { return live_nodes_; }    ///< Live nodes, in all graphs.
  std::size_t node_limit() const { return nodes_.size(); }  ///< Every NodeId is below this.
  std::size_t value_limit() const { return values_.size(); }
  std::size_t graph_limit() const { return graphs_.size(); }
  std::int64_t constant_bytes() const { return constant_bytes_; }  ///< In live initializers and tensor attributes.
  std::uint64_t edit_count() const { return edits_; }              ///< Grows with every edit.
  std::uint64_t reorder_count() const { return reorders_; }        ///< Grows when existing nodes change places.

  // ---- Checked edits: each is done whole, or throws Error and changes nothing ----

  GraphId add_graph(std::string_view name);  ///< It becomes nested when a node is given it as an attribute.
  ValueId add_input(GraphId graph, std::string_view name, const TensorType& type);
  void add_output(GraphId graph, ValueId value, Source source = {});
  ValueId add_constant(GraphId graph, Tensor tensor, std::string_view name_hint = "const");
  /// Adds a node before `before`, or at the end, with freshly named outputs. Producers of its inputs that would run
  /// too late are moved forward; an input that depends on `before` is refused.
  NodeId add_node(GraphId graph, NodeId before, Op op, std::span<const ValueId> inputs,
                  std::vector<Attribute> attributes = {}, std::size_t output_count = 1);
  /// Refused if the node cannot see the value, or if it would make a cycle.
  void set_input(NodeId node, std::size_t slot, ValueId value);
  /// Makes everything that reads `from` read `to`, except the node that makes `to`. A graph output keeps its name:
  /// see `redirect`. Refused as `set_input` is.
  void replace_uses(ValueId from, ValueId to);
  void set_attributes(NodeId node, std::vector<Attribute> attributes);
  /// Refused while one of its outputs is read. Its nested graphs go with it.
  void erase(NodeId node);
  /// Erases the node or initializer that makes `value` if nothing reads it, and in turn what only that kept alive.
  /// `lost_reader` hears of each value that loses a reader and stays.
  void erase_unused(ValueId value, const std::function<void(ValueId)>& lost_reader = {});
  void declare_type(ValueId value, const TensorType& type);
  void import_opset(GraphId graph, Symbol domain, std::int64_t version);  ///< Adds it or sets its version.
  /// Makes an overridable initializer a constant, by taking it off the inputs.
  void freeze_input(ValueId value);

  // ---- Names and memory ----

  /// A name that no node or value of any graph has, made from `hint`.
  std::string_view fresh_name(std::string_view hint);
  /// A copy of `text` that lives as long as the model and its copies.
  std::string_view keep(std::string_view text);
  void keep_alive(std::shared_ptr<const void> memory);  ///< For the memory that names and sources point into.
  void keep_alive(const Model& other);                  ///< Before taking names or sources from another model.
  /// The caller keeps the text alive (see `keep`) and the names of a scope distinct.
  void set_name(ValueId value, std::string_view name);
  void set_label(NodeId node, NodeLabel label);

  // ---- Unchecked steps, for readers of files and for rewriters that have made their own checks ----
  //
  // A draft is in the tables but not in the graph: it can be queried and analysed, and reads nothing yet.

  struct Mark {
    std::size_t nodes, values, inputs, outputs, attributes, tensors;
    std::uint64_t edits;
  };
  Mark mark() const;
  /// Drops the drafts made since `mark`. If nothing was attached since, their ids are used again.
  void discard_drafts(const Mark& mark);
  void reserve(std::size_t nodes);
  /// A hint that the node and its neighbours are about to be edited. Each stage reads what the one before fetched.
  void prefetch(NodeId node, int stage) const;
  static constexpr int kPrefetchStages = 4;

  ValueId draft_value(GraphId graph, std::string_view name = {});
  ValueId draft_constant(GraphId graph, Tensor tensor);
  /// `outputs` are draft values, which become the node's. The attributes are moved from.
  NodeId draft_node(GraphId graph, Op op, std::span<const ValueId> inputs, std::span<const ValueId> outputs,
                    std::span<Attribute> attributes);
  /// Gives a value its tensor. A draft stops being the output of its draft node.
  void set_initializer(ValueId value, Tensor tensor);
  /// Records a type as the file has it; `declare_type` is for one that must be written anew.
  void note_declared_type(ValueId value, const TensorType& type);
  /// Puts a draft node before `before`, or at the end. Its inputs are, or will be, live.
  void attach(NodeId node, NodeId before = {});
  void attach_initializer(ValueId value);  ///< Without a tensor, a sparse one that lives in the graph's source.
  void attach_input(ValueId value, Source source = {});
  void attach_function(Function function);  ///< No other may have its operator and overload.
  void detach_function(std::size_t index);  ///< Marks it erased, and leaves its body alone.
  /// Replaces the lists. Values that stop being inputs must be unread or have an initializer.
  void set_ports(GraphId graph, std::vector<Port> inputs, std::vector<Port> outputs);
  /// `set_input` with no check and no reordering. For a draft too.
  void connect(NodeId node, std::size_t slot, ValueId value);
  /// Exchanges what makes two live values of one graph (a node or an initializer). Names and readers stay.
  void swap_definitions(ValueId a, ValueId b);
  /// Whether `redirect` would have to add an Identity.
  bool needs_identity(ValueId from, ValueId to) const;
  /// `replace_uses` with no check and no reordering. Where `from` is a graph output it takes over the definition and
  /// the readers of `to`, or failing that becomes an Identity of it. Returns the one of the two that is now read,
  /// and in `orphan` the value that the old definition of `from` now makes.
  ValueId redirect(ValueId from, ValueId to, ValueId& orphan);
  /// Moves forward whatever `node` needs that runs after it. There must be no cycle.
  void restore_order(NodeId node);

 private:
  enum class State : std::uint8_t { Draft, Live, Erased };
  static constexpr std::uint32_t kNoIndex = UINT32_MAX;

  struct Run {
    std::uint32_t first = 0, count = 0;
  };
  struct NodeRow {
    Op op;
    GraphId graph;
    Run inputs, outputs, attributes;
    NodeId previous, next;
    std::uint64_t order = 0;  // Increases along the list, with gaps, so that an insertion rarely relabels.
    State state = State::Draft;
    bool nests = false;
  };
  struct ValueRow {
    NodeId producer;
    GraphId graph;
    std::uint32_t first_use = kNoIndex;  // The readers form a ring through `uses_`.
    std::uint32_t reader_count = 0;
    std::uint32_t output_count = 0;
    State state = State::Draft;
    bool is_input = false;
  };
  struct ValueDetail {
    std::string_view name;
    std::uint32_t tensor = kNoIndex;
    std::uint32_t type = kNoIndex;
    bool redeclared = false;
  };
  struct UseRow {
    NodeId node;
    std::uint32_t previous = kNoIndex, next = kNoIndex;
  };
  struct GraphRow {
    Graph graph;
    NodeId first, last;
    std::uint32_t function = kNoIndex;
  };
  // A copy of the model must not write into the block that the original is filling.
  struct TextSpace {
    std::span<char> free;
    TextSpace() = default;
    TextSpace(const TextSpace& /*other*/) {}
    TextSpace& operator=(const TextSpace& /*other*/) {  // NOLINT(bugprone-unhandled-self-assignment)
      free = {};
      return *this;
    }
  };

  template <class T>
  static std::span<const T> slice(const std::vector<T>& pool, Run run) {
    return {pool.data() + run.first, run.count};
  }
  static ValueId at(std::span<const ValueId> values, std::size_t slot) {
    return slot < values.size() ? values[slot] : ValueId();
  }

  void link_use(std::uint32_t use);
  void unlink_use(std::uint32_t use);
  void link_node(NodeId node, NodeId before);
  void unlink_node(NodeId node);
  void assign_order(NodeId node);
  void adopt_attributes(NodeId node);
  void release_attributes(NodeId node, std::vector<ValueId>& released);
  void clear_graph(GraphId id, std::vector<ValueId>& released);
  void remove(NodeId node, std::vector<ValueId>& released);
  void remove_initializer(ValueId value);
  void move_readers(ValueId from, ValueId to, NodeId except);
  void note_name(std::string_view name);
  std::vector<NodeId> late_ancestors(NodeId position, std::span<const ValueId> values) const;
  void require_available(ValueId value, GraphId graph, NodeId reader) const;

  std::vector<NodeRow> nodes_;
  std::vector<NodeLabel> labels_;
  std::vector<ValueRow> values_;
  std::vector<ValueDetail> details_;
  std::vector<GraphRow> graphs_;
  std::vector<Function> functions_;
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> function_by_name_;
  std::vector<ValueId> input_values_;
  std::vector<UseRow> uses_;  // Parallel to input_values_.
  std::vector<ValueId> output_values_;
  std::vector<Attribute> attributes_;
  std::vector<Tensor> tensors_;
  std::vector<TensorType> types_;
  std::vector<std::shared_ptr<const void>> memory_;
  std::vector<ValueId> scratch_;  // Empty between calls; keeps its capacity.
  TextSpace text_space_;
  std::uint64_t name_counter_ = 0;
  std::uint64_t edits_ = 0;
  std::uint64_t reorders_ = 0;
  std::size_t live_nodes_ = 0;
  std::int64_t constant_bytes_ = 0;
};

class Model::NodeRange {
 public:
  class iterator {
   public:
    using value_type = NodeId;
    using difference_type = std::ptrdiff_t;
    iterator() = default;
    iterator(const Model* model, NodeId node) : model_(model), node_(node) {}
    NodeId operator*() const { return node_; }
    iterator& operator++() {
      do {  // An erased node keeps its link forward.
        node_ = model_->next(node_);
      } while (node_ && !model_->is_live(node_));
      return *this;
    }
    iterator operator++(int) {
      const iterator old = *this;
      ++*this;
      return old;
    }
    bool operator==(const iterator& other) const { return node_ == other.node_; }

   private:
    const Model* model_ = nullptr;
    NodeId node_;
  };

  NodeRange(const Model* model, NodeId first) : first_(model, first) {}
  iterator begin() const { return first_; }
  iterator end() const { return {}; }

 private:
  iterator first_;
};

class Model::ReaderRange {
 public:
  class iterator {
   public:
    using value_type = Use;
    using difference_type = std::ptrdiff_t;
    iterator() = default;
    iterator(const Model* model, std::uint32_t use, std::uint32_t left) : model_(model), use_(use), left_(left) {}
    Use operator*() const {
      const NodeId node = model_->uses_[use_].node;
      return {node, use_ - model_->nodes_[node.index].inputs.first};
    }
    iterator& operator++() {
      use_ = model_->uses_[use_].next;
      --left_;
      return *this;
    }
    iterator operator++(int) {
      const iterator old = *this;
      ++*this;
      return old;
    }
    bool operator==(const iterator& other) const { return left_ == other.left_; }

   private:
    const Model* model_ = nullptr;
    std::uint32_t use_ = 0;
    std::uint32_t left_ = 0;
  };

  explicit ReaderRange(iterator first) : first_(first) {}
  iterator begin() const { return first_; }
  iterator end() const { return {}; }

 private:
  iterator first_;
};

inline Model::NodeRange Model::nodes(GraphId id) const { return {this, graphs_[id.index].first}; }

inline Model::ReaderRange Model::readers(ValueId value) const {
  const ValueRow& row = values_[value.index];
  return ReaderRange({this, row.first_use, row.reader_count});
}

/// A node for a message: "Conv 'stem/conv'", or "the Conv that makes 'y'" if it has no name.
std::string describe(const Model& model, NodeId node);

}  // namespace regraft
