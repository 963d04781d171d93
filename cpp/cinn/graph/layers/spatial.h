// The attributes of ops that move a window over images.
#pragma once

#include <vector>

#include "cinn/graph/ops/windows.h"

namespace cinn::graph::ops {

/// An image is [lead, channels, spatial...] or [lead, spatial..., channels].
struct Layout {
  int64_t spatial_rank;
  bool channels_last;

  int64_t channel() const { return channels_last ? spatial_rank + 1 : 1; }
  int64_t first_spatial() const { return channels_last ? 1 : 2; }

  template <class T>
  std::vector<T> Arrange(std::vector<T> lead, const std::vector<T>& channels,
                         const std::vector<T>& spatial) const {
    for (const std::vector<T>* part :
         {channels_last ? &spatial : &channels, channels_last ? &channels : &spatial})
      lead.insert(lead.end(), part->begin(), part->end());
    return lead;
  }
};

/// That of the first operand, from its rank and the op's data_format.
Layout ImageLayout(const Operation& op);

/// `count` numbers of at least `least`. One stands for all, and none for the least. So do two that
/// are equal, as CINN's defaults are.
Ints ForEachAxis(const Operation& op, AttrKey<Ints> key, int64_t count, int64_t least);

/// An amount for each spatial axis.
struct Padding {
  Shape before;
  Shape after;
};

/// What the op's padding_algorithm gives for these windows over these lengths. For "EXPLICIT" or
/// none, the attribute `key` has an amount for both sides of each axis, or those before each axis
/// and then those after it.
Padding PaddingOf(const Operation& op, AttrKey<Ints> key, const std::vector<Window>& windows,
                  const Shape& lengths);

}  // namespace cinn::graph::ops
