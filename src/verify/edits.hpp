#pragma once

#include "verify/choices.hpp"
#include "verify/hints.hpp"
#include "verify/instance.hpp"

// Small changes to a whole model, be it generated or a test's: they take a model on which a rule fires to the edge of
// what the rule allows.
namespace regraft::verify {

/// Makes one change to the main graph, of a kind that is itself a choice. The result need not be valid. Throws
/// Rejection if the model has nothing of the sort to change.
void edit(Instance& instance, const Hints& hints, Choices& choices);

/// Turns the main graph's Constant nodes into initializers, which is where edits look for constants.
void store_constants(Model& model);

/// Declares the outputs' types anew. Throws Rejection if a node is provably invalid, or a tensor is huge.
void settle_types(Model& model);

}  // namespace regraft::verify
