// The line of the user's code that an op came from. It is for reports, and changes no result.
#pragma once

#include <string>

namespace cinn::graph {

struct Origin {
  std::string file;  // Empty if it is not known.
  int line = 0;      // If 0, `file` is the name of a node in a model.

  bool known() const { return !file.empty(); }
  bool operator==(const Origin&) const = default;
};

}  // namespace cinn::graph
