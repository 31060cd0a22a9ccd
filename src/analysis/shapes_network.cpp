// Shape rules for products, normalisations, attention and recurrent layers.

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <string>
#include <utility>

#include "analysis/operators.hpp"

namespace regraft::analysis {
namespace {

template <std::size_t right_slot>
void matrix_product(Site& site) {
  if (!site.is_ranked(0) || !site.is_ranked(right_slot)) return;
  const std::span<const Dim> a = site.shape(0), b = site.shape(right_slot);
  require(!a.empty() && !b.empty());
  const auto batch = [](std::span<const Dim> side) { return side.first(std::max<std::size_t>(side.size(), 2) - 2); };
  site.unify(a.back(), b[batch(b).size()]);
  Dims shape = site.broadcast(batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  site.set_shape(std::move(shape));
}

void gemm(Site& site) {
  const auto matrix = [&](std::size_t slot, std::string_view transposed) {
    const Dims shape = site.is_ranked(slot) ? site.shape(slot) : site.unknown_sizes(2);
    require(shape.size() == 2);
    return site.integer(transposed, 0) != 0 ? Dims{shape[1], shape[0]} : shape;
  };
  const Dims a = matrix(0, "transA"), b = matrix(1, "transB");
  site.unify(a[1], b[0]);
  site.set_shape({a[0], b[1]});
  site.require_broadcasts_to(2, *site.outputs[0].shape);
}

/// The sizes that the terms of an Einsum have given to its letters and to its ellipsis.
struct Subscripts {
  std::map<char, Dim> sizes;
  std::map<char, int> uses;
  std::optional<Dims> ellipsis;
};

/// In `term` the ellipsis is one dot.
void bind_term(const Site& site, std::string_view term, std::span<const Dim> shape, Subscripts& bound) {
  const auto dots = static_cast<std::size_t>(std::ranges::count(term, '.'));
  require(dots == 0 ? term.size() == shape.size() : dots == 1 && term.size() - 1 <= shape.size());
  const std::size_t hidden = shape.size() + dots - term.size();
  for (const char letter : term) {
    const std::span<const Dim> part = shape.first(letter == '.' ? hidden : 1);
    shape = shape.subspan(part.size());
    if (letter == '.') {
      require(!bound.ellipsis || bound.ellipsis->size() == hidden);
      bound.ellipsis = site.broadcast(bound.ellipsis.value_or(Dims()), part);
    } else {
      require(std::isalpha(static_cast<unsigned char>(letter)) != 0);
      Dim& size = bound.sizes.try_emplace(letter, 1).first->second;
      size = site.broadcast({&size, 1}, part)[0];
      ++bound.uses[letter];
    }
  }
}

void einsum(Site& site) {
  if (!std::ranges::all_of(site.inputs, [](const Facts* input) { return input->shape.has_value(); })) return;
  std::string equation(site.text("equation", ""));
  std::erase(equation, ' ');
  for (std::size_t at = 0; (at = equation.find("...", at)) != std::string::npos; ++at) equation.erase(at, 2);
  const std::size_t arrow = equation.find("->");
  std::string_view terms = std::string_view(equation).substr(0, arrow);
  require(std::ranges::count(terms, ',') + 1 == std::ssize(site.inputs));
  Subscripts bound;
  for (std::size_t slot = 0; slot < site.inputs.size(); ++slot) {
    const std::string_view term = terms.substr(0, terms.find(','));
    bind_term(site, term, site.shape(slot), bound);
    terms.remove_prefix(std::min(terms.size(), term.size() + 1));
  }
  std::string result = arrow == std::string::npos ? "." : equation.substr(arrow + 2);
  for (const auto& [letter, uses] : bound.uses) {
    if (arrow == std::string::npos && uses == 1) result += letter;
  }
  if (arrow == std::string::npos && std::ranges::any_of(result, [](char c) { return c >= 'A' && c <= 'Z'; })) {
    return;  // Runtimes do not agree on whether capitals sort first.
  }
  Dims shape;
  for (const char letter : result) {
    require(letter == '.' || bound.sizes.contains(letter));
    if (letter == '.' && bound.ellipsis) shape.insert(shape.end(), bound.ellipsis->begin(), bound.ellipsis->end());
    if (letter != '.') shape.push_back(bound.sizes[letter]);
  }
  site.set_shape(std::move(shape));
}

void along_axis(Site& site) {
  if (site.find("axis") != nullptr) site.axis(0, site.shape(0).size());
  site.set_shape(site.shape(0));
}

void per_channel(Site& site) {
  const Dims& shape = site.shape(0);
  require(!shape.empty());
  site.set_shape(shape);
  if (site.integer("spatial", 1) == 0) return;
  const Dims channels{shape.size() > 1 ? shape[1] : 1};
  for (std::size_t slot = 1; slot < site.inputs.size(); ++slot) site.require_shape(slot, channels);
  for (std::size_t slot = 1; slot < site.outputs.size(); ++slot) site.set_shape(channels, slot);
}

void group_normalization(Site& site) {
  const Dims& shape = site.shape(0);
  const std::int64_t groups = site.integer("num_groups", 0);
  require(shape.size() >= 2 && groups > 0 && (!shape[1].is_number() || shape[1].number() % groups == 0));
  for (const std::size_t slot : {1, 2}) site.require_shape(slot, {site.opset < 21 ? groups : shape[1]});
  site.set_shape(shape);
}

void layer_normalization(Site& site) {
  for (const std::size_t slot : {1, 2}) site.set_dtype(static_cast<DType>(site.integer("stash_type", 1)), slot);
  if (!site.is_ranked(0)) return;
  Dims shape = site.shape(0);
  site.set_shape(shape);
  for (const std::size_t slot : {1, 2}) site.require_broadcasts_to(slot, shape);
  std::fill(shape.begin() + site.axis(-1, shape.size()), shape.end(), 1);
  for (const std::size_t slot : {1, 2}) site.set_shape(shape, slot);
}

/// An input of Attention or RotaryEmbedding as batch, heads, sequence and head size.
std::array<Dim, 4> by_heads(const Site& site, std::size_t slot, std::string_view head_count) {
  const Dims& shape = site.shape(slot);
  if (shape.size() == 4) return {shape[0], shape[1], shape[2], shape[3]};
  const std::int64_t heads = site.integer(head_count, 0);
  require(shape.size() == 3 && heads > 0 && (!shape[2].is_number() || shape[2].number() % heads == 0));
  return {shape[0], heads, shape[1], site.size(site.dims.floor_divide(shape[2], heads))};
}

void attention(Site& site) {
  DimAlgebra& dims = site.dims;
  const auto [batch, heads, length, width] = by_heads(site, 0, "q_num_heads");
  const std::array<Dim, 4> keys = by_heads(site, 1, "kv_num_heads"), values = by_heads(site, 2, "kv_num_heads");
  const std::size_t rank = site.shape(0).size();
  require(site.shape(1).size() == rank && site.shape(2).size() == rank && site.has(4) == site.has(5));
  site.unify(site.unify(batch, keys[0]), values[0]);
  site.unify(width, keys[3]);
  const Dim groups = site.unify(keys[1], values[1]);
  require(!heads.is_number() || !groups.is_number() || (groups != 0 && heads.number() % groups.number() == 0));
  Dim total = site.unify(keys[2], values[2]);
  if (site.has(4)) {
    require(!site.is_ranked(4) || site.shape(4).size() == 4);
    total = site.is_ranked(4) ? site.size(dims.add(total, site.shape(4)[2])) : dims.fresh_size();
  }
  // From opset 24 a mask may be shorter than the keys.
  const bool may_be_short = site.opset >= 24 && site.is_ranked(3) && !site.shape(3).empty();
  site.require_broadcasts_to(3, Dims{batch, heads, length, may_be_short ? site.shape(3).back() : total});
  site.set_shape(rank == 4 ? Dims{batch, heads, length, values[3]}
                           : Dims{batch, length, site.size(dims.multiply(heads, values[3]))});
  site.set_shape({batch, groups, total, width}, 1);
  site.set_shape({batch, groups, total, values[3]}, 2);
  site.set_shape({batch, heads, length, total}, 3);
}

void rotary_embedding(Site& site) {
  const auto [batch, heads, length, width] = by_heads(site, 0, "num_heads");
  const std::int64_t stated = site.integer("rotary_embedding_dim", 0);
  require(stated >= 0 && site.dims.less(width, stated) != true);
  const Dim half = site.dims.floor_divide(stated != 0 ? stated : width, 2);
  for (const std::size_t slot : {1, 2}) {
    if (!site.is_ranked(slot)) continue;
    require(site.shape(slot).size() == (site.has(3) ? 2U : 3U));
    site.unify(site.shape(slot).back(), half);
  }
  site.set_shape(site.shape(0));
}

void recurrent(Site& site) {
  const Dims input = site.is_ranked(0) ? site.shape(0) : site.unknown_sizes(3);
  require(input.size() == 3);
  const Dim directions = site.text("direction", "forward") == "bidirectional" ? 2 : 1;
  const Dim hidden = site.find("hidden_size") ? site.size(site.integer("hidden_size", 0)) : site.dims.fresh_size();
  const bool batch_first = site.integer("layout", 0) != 0;
  site.set_shape(batch_first ? Dims{input[0], input[1], directions, hidden}
                             : Dims{input[0], directions, input[1], hidden});
  const Dims state = batch_first ? Dims{input[0], directions, hidden} : Dims{directions, input[1], hidden};
  for (const std::size_t slot : {1, 2}) site.set_shape(state, slot);
}

constexpr ShapeRule kRules[] = {
    {"MatMul MatMulInteger", matrix_product<1>},
    {"QLinearMatMul", matrix_product<3>},
    {"Gemm", gemm},
    {"Einsum", einsum},
    {"Hardmax LogSoftmax LpNormalization LRN MeanVarianceNormalization Softmax", along_axis, 1},
    {"BatchNormalization InstanceNormalization", per_channel, 1},
    {"GroupNormalization", group_normalization, 1},
    {"LayerNormalization RMSNormalization", layer_normalization},
    {"Attention", attention, 3},
    {"RotaryEmbedding", rotary_embedding, 1},
    {"GRU LSTM RNN", recurrent},
};

}  // namespace

std::span<const ShapeRule> network_rules() { return kRules; }

}  // namespace regraft::analysis
