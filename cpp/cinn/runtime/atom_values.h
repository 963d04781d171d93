// Evaluates sizes, and remembers the values of their divisions, minima and maxima. The sizes of a
// long plan have few of those, each thousands of times.
#pragma once

#include <span>
#include <vector>

#include "cinn/ir/dim.h"

namespace cinn::runtime {

class AtomValues {
 public:
  /// As ir::Evaluate. `symbols` must be the same in every call.
  int64_t Evaluate(const Dim& size, std::span<const ir::Expr> symbols,
                   const std::vector<int64_t>& values);

 private:
  struct Entry {
    ir::Expr atom;
    int64_t value = 0;
  };

  std::vector<Entry> entries_;   // By hash. A later atom takes the place of an earlier one.
  std::vector<int64_t> values_;  // Of the symbols, when the entries were made.
};

}  // namespace cinn::runtime
