#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "regraft/model.hpp"

// Changes to what a model takes.
namespace regraft::passes {

/// Takes each input that has a default off the inputs. Returns how many there were.
std::size_t freeze_initializers(Model& model);

/// Gives inputs new shapes and named dimensions their sizes, as OptimizeOptions describes, and corrects every other
/// declared shape. Throws Error if a name is not the model's, or if the model provably cannot run on those shapes.
void set_input_shapes(Model& model, const std::map<std::string, std::vector<Dimension>>& shapes,
                      const std::map<std::string, std::int64_t>& dims);

}  // namespace regraft::passes
