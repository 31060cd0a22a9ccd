#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "regraft/verify.hpp"
#include "verify/subject.hpp"

namespace regraft::verify {

std::size_t journal_size(const VerifyOptions& options);

/// Searches for a counterexample to one rule, and shrinks it. Meant as a Job: started again with the journal of a
/// search that died, it takes the same steps and leaves out the one that was fatal.
RuleVerdict search(const Subject& subject, const VerifyOptions& options, std::span<std::uint8_t> journal);

}  // namespace regraft::verify
