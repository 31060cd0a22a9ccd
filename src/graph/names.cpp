// Model's names, and the memory that they point into.

#include <algorithm>
#include <charconv>
#include <utility>

#include "regraft/model.hpp"

namespace regraft {
namespace {

// A fresh name ends in this and a number above any that ends a name of the model, so no set of names is needed.
constexpr std::string_view kSeparator = "__";

/// The name without a final separator and number, and that number or 0.
std::pair<std::string_view, std::uint64_t> split_counter(std::string_view name) {
  constexpr std::size_t kMostDigits = 18;
  std::size_t digits = name.size();
  while (digits > 0 && name[digits - 1] >= '0' && name[digits - 1] <= '9') --digits;
  if (name.size() - digits > kMostDigits || !name.substr(0, digits).ends_with(kSeparator)) return {name, 0};
  std::uint64_t number = 0;
  std::from_chars(name.data() + digits, name.data() + name.size(), number);
  return {name.substr(0, digits - kSeparator.size()), number};
}

}  // namespace

void Model::note_name(std::string_view name) { name_counter_ = std::max(name_counter_, split_counter(name).second); }

std::string_view Model::fresh_name(std::string_view hint) {
  constexpr std::size_t kLongestStem = 200;
  char text[kLongestStem + 32];
  std::string_view stem = split_counter(hint).first;
  if (stem.size() > kLongestStem) stem = "value";
  char* end = std::ranges::copy(kSeparator, std::ranges::copy(stem, text).out).out;
  return keep({text, std::to_chars(end, std::end(text), ++name_counter_).ptr});
}

std::string_view Model::keep(std::string_view text) {
  constexpr std::size_t kBlock = std::size_t{16} * 1024;
  std::span<char>& free = text_space_.free;
  if (text.size() > free.size()) {
    const std::size_t size = std::max(kBlock, text.size());
    const std::shared_ptr<char[]> block(new char[size]);
    free = {block.get(), size};
    memory_.push_back(block);
  }
  const std::string_view copy(free.data(), text.size());
  std::ranges::copy(text, free.begin());
  free = free.subspan(text.size());
  return copy;
}

void Model::keep_alive(std::shared_ptr<const void> memory) { memory_.push_back(std::move(memory)); }

void Model::keep_alive(const Model& other) {
  if (&other != this) memory_.insert(memory_.end(), other.memory_.begin(), other.memory_.end());
}

void Model::set_name(ValueId value, std::string_view name) {
  note_name(name);
  details_[value.index].name = name;
}

void Model::set_label(NodeId node, NodeLabel label) {
  if (!label.name.empty()) note_name(label.name);
  labels_[node.index] = label;
}

}  // namespace regraft
