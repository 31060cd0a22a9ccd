#include "regraft/symbol.hpp"

#include <array>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <mutex>

namespace regraft {
namespace {

/// Grows without moving its entries, so that reading one needs no lock: whoever holds an index got it, directly or
/// not, from the call that wrote the entry.
template <class Entry>
class StableTable {
 public:
  StableTable() { append({}); }  // Entry 0 is the empty one.
  Entry& operator[](std::uint32_t index) const {
    const std::uint64_t position = std::uint64_t{index} + 1;
    return blocks_[std::bit_width(position) - 1][position - std::bit_floor(position)];
  }
  std::uint32_t append(Entry entry) {
    const std::uint64_t position = std::uint64_t{size_} + 1;
    if (std::has_single_bit(position)) blocks_[std::bit_width(position) - 1] = std::make_unique<Entry[]>(position);
    (*this)[size_] = std::move(entry);
    return size_++;
  }

 private:
  std::array<std::unique_ptr<Entry[]>, 32> blocks_;
  std::uint32_t size_ = 0;
};

struct Interned {
  struct OpParts {
    Symbol domain, name;
  };
  std::mutex mutex;
  StableTable<std::string> texts;
  StableTable<OpParts> ops;
  boost::unordered_flat_map<std::string_view, std::uint32_t> text_index;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> op_index;
};

Interned& interned() {
  static auto* const table = new Interned;  // Never destroyed: symbols outlive every static object.
  return *table;
}

}  // namespace

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  Interned& table = interned();
  const std::scoped_lock lock(table.mutex);
  if (const auto found = table.text_index.find(text); found != table.text_index.end()) {
    index_ = found->second;
  } else {
    index_ = table.texts.append(std::string(text));
    table.text_index.emplace(table.texts[index_], index_);
  }
}

std::string_view Symbol::text() const { return interned().texts[index_]; }

Op::Op(std::string_view domain, std::string_view name) {
  const Interned::OpParts parts{Symbol(domain == "ai.onnx" ? "" : domain), Symbol(name)};
  const std::uint64_t key = std::uint64_t{parts.domain.index()} << 32 | parts.name.index();
  if (key == 0) return;
  Interned& table = interned();
  const std::scoped_lock lock(table.mutex);
  std::uint32_t& index = table.op_index[key];
  if (index == 0) index = table.ops.append(parts);
  index_ = index;
}

Symbol Op::domain() const { return interned().ops[index_].domain; }

std::string_view Op::name() const { return interned().ops[index_].name.text(); }

std::string to_string(Op op) {
  return op.domain() ? std::string(op.domain().text()).append(".").append(op.name()) : std::string(op.name());
}

}  // namespace regraft
