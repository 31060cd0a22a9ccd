#pragma once

#include <string>
#include <vector>

#include "view/sketch.hpp"

namespace regraft::view {

/// One part of a model, or one rewrite.
struct Place {
  std::string name;
  std::vector<Sketch> sides;  ///< One, or before and after.
};

struct Group {
  std::string name;
  std::string source;  ///< The text of a rule, or empty.
  std::vector<Place> places;
};

struct Page {
  std::string title;
  std::string summary;
  std::string unit;  ///< What a place is: "rewrite".
  std::vector<Group> groups;
};

/// The places of a group that have the same operators and arrows share one layout, and the page fills in their text.
std::string to_html(const Page& page);

}  // namespace regraft::view
