#pragma once

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cstddef>
#include <span>

#include "analysis/analysis.hpp"

// What the passes over shape arithmetic share.
namespace regraft::passes {

/// Whether each element is known as an expression, and some of them depend on the model's inputs.
inline bool is_symbolic(const analysis::Facts& facts) {
  return facts.elements && facts.shape && facts.dtype != DType::Unknown && !facts.constant &&
         !std::ranges::all_of(*facts.elements, &analysis::Dim::is_number);
}

struct DimsHash {
  std::size_t operator()(analysis::Dim dim) const {
    return dim.is_number() ? static_cast<std::size_t>(dim.number()) : ~std::size_t{dim.expression()} << 16;
  }
  std::size_t operator()(std::span<const analysis::Dim> dims) const {
    std::size_t seed = dims.size();
    for (const analysis::Dim dim : dims) boost::hash_combine(seed, (*this)(dim));
    return seed;
  }
};

}  // namespace regraft::passes
