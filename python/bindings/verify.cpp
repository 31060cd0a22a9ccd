#include "regraft/verify.hpp"

#include <pthread.h>

#include "handles.hpp"

namespace regraft::python {
namespace {

using PyVerdict = Typed<nb::detail::const_name("regraft._records.Verdict")>;

// The search forks, and a child may call a Python extern. So each of its forks is made as os.fork makes one: with the
// GIL, which a thread that the child lacks could otherwise hold for ever.
thread_local bool is_searching = false;
thread_local PyGILState_STATE gil_state;

void before_fork() {
  if (!is_searching) return;
  gil_state = PyGILState_Ensure();
  PyOS_BeforeFork();
}

template <void (*notify)()>
void after_fork() {
  if (!is_searching) return;
  notify();
  PyGILState_Release(gil_state);
}

struct Searching {
  Searching() { is_searching = true; }
  ~Searching() { is_searching = false; }
};

std::vector<PyVerdict> search(const RuleSet& rules, const std::vector<std::string>& names, std::uint64_t seed,
                              std::optional<std::size_t> budget) {
  VerifyOptions options{.rules = names, .seed = seed};
  options.budget = budget.value_or(options.budget);
  std::vector<PyVerdict> all;
  for (RuleVerdict& verdict : unlocked([&] {
         const Searching searching;
         return verify_rules(rules, options);
       })) {
    constexpr const char* kOutcomes[] = {"none found", "refuted", "not verified"};
    const nb::str description = to_text(to_string(verdict));
    nb::object counterexample = nb::none();
    if (auto& found = verdict.counterexample) {
      counterexample = record("Counterexample", std::make_shared<OwnedModel>(std::move(found->before)),
                              std::make_shared<OwnedModel>(std::move(found->after)), to_text(found->text));
    }
    all.emplace_back(record("Verdict", verdict.rule, kOutcomes[static_cast<int>(verdict.outcome)], verdict.instances,
                            description, counterexample));
  }
  return all;
}

}  // namespace

void bind_verify(nb::module_& module) {
  using namespace nb::literals;
  ::pthread_atfork(before_fork, after_fork<PyOS_AfterFork_Parent>, after_fork<PyOS_AfterFork_Child>);
  module.def("verify", search, "rules"_a, "names"_a, "seed"_a, "budget"_a.none());
}

}  // namespace regraft::python
