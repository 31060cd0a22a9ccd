#pragma once

#include "regraft/verify.hpp"
#include "verify/judge.hpp"
#include "verify/subject.hpp"

namespace regraft::verify {

Counterexample make_counterexample(const Firing& firing, const Judgement& judgement);

}  // namespace regraft::verify
