// Shares memory between buffers whose lifetimes do not overlap.
#pragma once

#include <vector>

#include "cinn/ir/dim.h"

namespace cinn::backend {

/// A buffer that is live from step `first` to step `last`, both included.
struct Lifetime {
  Dim bytes;
  int first;
  int last;
};

struct Layout {
  std::vector<Dim> offsets;  // One for each buffer, aligned.
  Dim bytes;
};

Layout LayOut(const std::vector<Lifetime>& buffers);

}  // namespace cinn::backend
