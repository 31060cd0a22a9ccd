// A feedback-guided search. Tapes on which the rule fired are kept and mutated; so is a tape for each part of the rule
// at which a model failed, which is how the search climbs through a long `where` one condition at a time.

#include "verify/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <unordered_set>

#include "regraft/io.hpp"
#include "verify/counterexample.hpp"
#include "verify/isolate.hpp"
#include "verify/judge.hpp"

namespace regraft::verify {
namespace {

using Kind = Judgement::Kind;

constexpr std::size_t kShrinkingAttempts = 3000;
/// For one model, which usually takes a millisecond.
constexpr int kPatienceSeconds = 2;
/// Running a model takes about as long as making this many.
constexpr std::size_t kCostOfRunning = 20;

std::size_t most_attempts(const VerifyOptions& options) { return 4000 + 80 * options.budget; }

/// The journal has one of these for each attempt.
enum Step : std::uint8_t { kFresh, kBuilding, kOriginal, kRewritten, kRewrittenAgain, kAgreed, kOver };

struct Genome {
  std::size_t origin = 0;
  Tape tape;
};

/// Genomes in groups, of which each is drawn from equally often, so that a rare kind is not crowded out.
class Pool {
 public:
  bool empty() const { return groups_.empty(); }

  void add(const std::string& key, Genome genome, std::size_t weight, Random& random) {
    constexpr std::size_t kKept = 16;
    const auto [entry, is_new] = groups_.try_emplace(key);
    Group& group = entry->second;
    if (is_new) group.draws = level_ * weight / 2;
    group.weight = std::max(group.weight, weight);
    (group.genomes.size() < kKept ? group.genomes.emplace_back() : group.genomes[random() % kKept]) = std::move(genome);
  }

  Genome draw(Random& random) {
    const auto level = [](const auto& entry) { return entry.second.draws / entry.second.weight; };
    auto& least = *std::ranges::min_element(groups_, {}, level);
    level_ = level(least);
    ++least.second.draws;
    const Genome& parent = least.second.genomes[random() % least.second.genomes.size()];
    return {parent.origin, mutated(parent.tape, random)};
  }

 private:
  struct Group {
    std::vector<Genome> genomes;
    std::size_t weight = 1, draws = 0;
  };
  std::map<std::string, Group> groups_;
  std::size_t level_ = 0;
};

/// Equal for models with the same operators and the same kind of result.
std::string kind_of(const Model& model) {
  std::string kind;
  for (const NodeId node : model.nodes(kMain)) kind += model.op(node).name();
  const TensorType* type = model.declared_type(model.graph(kMain).outputs.front().value);
  return type != nullptr ? kind.append(to_string(type->dtype)) : kind;
}

std::size_t fingerprint(const Instance& instance) {
  std::string bytes = model_to_bytes(instance.model);
  for (const auto& [input, shape] : instance.shapes) {
    for (const std::int64_t size : shape) bytes += fmt::format("{},", size);
  }
  return std::hash<std::string>()(bytes);
}

class Search {
 public:
  Search(const Subject& subject, const VerifyOptions& options, std::span<std::uint8_t> journal)
      : subject_(subject), options_(options), journal_(journal), random_(options.seed), verdict_{subject.rule().name} {}

  RuleVerdict run() && {
    for (std::size_t origin = 0; origin < subject_.origin_count() && goes_on(); ++origin) explore({origin}, nullptr);
    while (goes_on()) {
      const Source source = next_source();
      costs_[source] += explore(genome_from(source), &random_) ? kCostOfRunning : 1;
    }
    if (refuted_) {
      shrink();
      verdict_.outcome = RuleVerdict::Outcome::Refuted;
      verdict_.reason = boost::trim_copy(refuted_->judgement.reason);
      verdict_.counterexample = make_counterexample(refuted_->firing, refuted_->judgement);
    } else if (verdict_.instances != 0) {
      verdict_.outcome = RuleVerdict::Outcome::NoneFound;
    } else {
      verdict_.reason = why_unverified();
    }
    return std::move(verdict_);
  }

 private:
  enum Source : std::uint8_t { kPattern, kMisses, kPatternHits, kExamples, kExampleHits, kSourceCount };
  struct Refutation {
    Genome genome;
    Firing firing;
    Judgement judgement;
  };

  bool goes_on() const {
    return !refuted_ && verdict_.instances < options_.budget && attempts_ < most_attempts(options_) &&
           wasted_runs_ < 100 + 4 * options_.budget;
  }

  /// Each source gets its share of the work, however well it does.
  Source next_source() const {
    const std::array<std::size_t, kSourceCount> shares{
        6,
        misses_.empty()         ? 0U
        : pattern_hits_.empty() ? 8U
                                : 2U,
        pattern_hits_.empty() ? 0U : 7U, subject_.origin_count() == 1 ? 0U : 3U, example_hits_.empty() ? 0U : 2U};
    std::size_t best = kPattern;
    for (std::size_t source = 0; source < kSourceCount; ++source) {
      if (shares[source] != 0 && costs_[source] * shares[best] < costs_[best] * shares[source]) best = source;
    }
    return static_cast<Source>(best);
  }

  Genome genome_from(Source source) {
    if (source == kPattern) return {};
    if (source == kExamples) return {1 + random_() % (subject_.origin_count() - 1)};
    return (source == kMisses ? misses_ : source == kPatternHits ? pattern_hits_ : example_hits_).draw(random_);
  }

  /// Makes the genome's model and applies the rule. The tape becomes what was really chosen.
  std::variant<Miss, Firing> attempt(Genome& genome, Random* random) {
    restart_watchdog(kPatienceSeconds);
    step_ = &journal_[attempts_++];
    // A generator of its own, so that leaving out this attempt changes no other.
    Random own(random != nullptr ? (*random)() : 0);
    if (*step_ == kBuilding) {
      ++verdict_.crashes;
      return Miss{.why = "applying the rule crashed or did not end"};
    }
    const bool is_fresh = *step_ == kFresh;
    if (is_fresh) *step_ = kBuilding;
    Choices choices(genome.tape, random != nullptr ? &own : nullptr);
    std::variant<Miss, Firing> outcome = subject_.attempt(genome.origin, choices);
    genome.tape = choices.recording();
    if (is_fresh) *step_ = kOver;
    return outcome;
  }

  Judgement compare(const Firing& firing) {
    const bool approximate = subject_.rule().approximate;
    if (*step_ == kAgreed && !approximate) return {};
    if (*step_ == kRewrittenAgain) return {Kind::Differ, "only the original runs. ONNX Runtime crashes or hangs"};
    if (*step_ == kOriginal) {
      ++verdict_.crashes;
      return {Kind::OriginalFails, "ONNX Runtime crashes or hangs on it"};
    }
    // An earlier model may have damaged the process that died, so a rule is blamed only if it happens twice.
    const Step rewritten = *step_ == kRewritten ? kRewrittenAgain : kRewritten;
    const auto announce = [&](Side side) { *step_ = side == Side::Original ? kOriginal : rewritten; };
    Judgement judgement = judge(firing.before, firing.error.empty() ? firing.after : firing.before.model,
                                {approximate, subject_.hints().numbers, announce});
    if (!firing.error.empty() && judgement.kind == Kind::Agree)
      judgement = {Kind::Differ, "applying it fails: " + firing.error};
    *step_ = judgement.kind == Kind::Agree ? kAgreed : kOver;
    return judgement;
  }

  /// Returns whether a model was run.
  bool explore(Genome genome, Random* random) {
    std::variant<Miss, Firing> outcome = attempt(genome, random);
    if (Miss* miss = std::get_if<Miss>(&outcome)) {
      if (genome.origin == 0) misses_.add(miss->place, std::move(genome), 1 + miss->matched * miss->matched, random_);
      if (nearest_.why.empty() || miss->matched > nearest_.matched) nearest_ = std::move(*miss);
      return false;
    }
    Firing& firing = std::get<Firing>(outcome);
    if (!seen_.insert(fingerprint(firing.before)).second) return false;
    Judgement judgement = compare(firing);
    if (judgement.kind == Kind::Differ) {
      ++verdict_.instances;
      refuted_ = {std::move(genome), std::move(firing), std::move(judgement)};
    } else if (judgement.kind == Kind::Agree) {
      ++verdict_.instances;
      note_deviation(judgement.deviation);
      const std::string kind = fmt::format("{}{}", genome.origin, kind_of(firing.before.model));
      (genome.origin == 0 ? pattern_hits_ : example_hits_).add(kind, std::move(genome), 1, random_);
    } else {
      ++wasted_runs_;
      ++excuses_[judgement.reason];
      if (genome.origin == 0) misses_.add("does not run", std::move(genome), 4, random_);
    }
    return true;
  }

  void note_deviation(Deviation deviation) {
    std::optional<RuleVerdict::Error>& largest = verdict_.largest_error;
    if (subject_.rule().approximate && (!largest || deviation.error > largest->size))
      largest = {deviation.error, deviation.original};
  }

  std::string why_unverified() const {
    if (!excuses_.empty()) {
      return fmt::format("it fired on {} models, but none could be compared: {}", wasted_runs_,
                         std::ranges::max_element(excuses_, {}, &decltype(excuses_)::value_type::second)->first);
    }
    return fmt::format("it fired on none of {} models; the nearest miss: {}{}{}", attempts_, nearest_.place,
                       nearest_.place.empty() ? "" : ": ", nearest_.why);
  }

  /// Keeps a tape if it is simpler and still shows a fault.
  bool try_simpler(Tape tape) {
    Genome genome{refuted_->genome.origin, std::move(tape)};
    std::variant<Miss, Firing> outcome = attempt(genome, nullptr);
    Firing* firing = std::get_if<Firing>(&outcome);
    if (firing == nullptr || !is_simpler(genome.tape, refuted_->genome.tape)) return false;
    Judgement judgement = compare(*firing);
    if (judgement.kind != Kind::Differ) return false;
    refuted_ = {std::move(genome), std::move(*firing), std::move(judgement)};
    return true;
  }

  void shrink() {
    const std::size_t last = attempts_ + kShrinkingAttempts;
    for (bool improved = true; std::exchange(improved, false);) {
      for (std::size_t place = 0; place < refuted_->genome.tape.size(); ++place) {
        for (std::uint32_t value = 0; value < std::min(refuted_->genome.tape[place].value, 3U) && attempts_ < last;
             ++value) {
          Tape tape = refuted_->genome.tape;
          tape[place].value = value;
          if (!try_simpler(std::move(tape))) continue;
          improved = true;
          break;
        }
      }
    }
  }

  const Subject& subject_;
  const VerifyOptions& options_;
  std::span<std::uint8_t> journal_;
  volatile std::uint8_t* step_ = nullptr;
  Random random_;
  RuleVerdict verdict_;
  std::size_t attempts_ = 0, wasted_runs_ = 0;
  std::array<std::size_t, kSourceCount> costs_{};
  Pool misses_, pattern_hits_, example_hits_;
  std::unordered_set<std::size_t> seen_;
  Miss nearest_;
  std::map<std::string, std::size_t> excuses_;
  std::optional<Refutation> refuted_;
};

}  // namespace

std::size_t journal_size(const VerifyOptions& options) { return most_attempts(options) + kShrinkingAttempts; }

RuleVerdict search(const Subject& subject, const VerifyOptions& options, std::span<std::uint8_t> journal) {
  return Search(subject, options, journal).run();
}

}  // namespace regraft::verify
