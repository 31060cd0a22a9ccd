#pragma once

#include <boost/compat/function_ref.hpp>

namespace regraft {

/// A callable that is passed down and never stored, with no allocation.
template <class Signature>
using FunctionRef = boost::compat::function_ref<Signature>;

}  // namespace regraft
