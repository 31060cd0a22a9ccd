#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "regraft/model.hpp"

// ONNX Runtime, which is loaded on first use. Every call throws Error with its message.
namespace regraft::runtime {

using Feed = std::vector<std::pair<std::string, Tensor>>;

enum class Tuning : std::uint8_t {
  Reference,  ///< No graph optimisations, one thread: the model as written.
  Default,    ///< ONNX Runtime's own defaults: the model as users run it.
};

class Session {
 public:
  explicit Session(const Model& model, Tuning tuning = Tuning::Reference);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// The outputs of the main graph, in order.
  std::vector<Tensor> run(const Feed& feed);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regraft::runtime
