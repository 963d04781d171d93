// The inverse of packing a constant operand, so that a program need not hold its weights twice.
#pragma once

#include <optional>

#include "cinn/backend/cpu/gemm/plane.h"
#include "cinn/runtime/tensor.h"

namespace cinn::backend::cpu {

class Unpacking {
 public:
  /// For a plane of depth by columns. Nothing if packing loses bits, or its order is too irregular.
  static std::optional<Unpacking> Of(const Plane& plane, const FlatAxes& batch, int64_t panel);

  /// Writes the elements that were packed to their places in `original`.
  void operator()(const Tensor& packed, const Tensor& original) const;

 private:
  /// Axes that are counted as one, and what they add to the offset in the original.
  struct Side {
    FlatAxes axes;
    Dim offset;

    std::vector<int64_t> Offsets() const;
  };

  template <class Element>
  void Run(const Element* packed, Element* original) const;

  Side batch_;
  Side depth_;
  Side columns_;
  int64_t panel_ = 0;
  /// What each part of a packed element adds to the offset. Only a word of bytes has several.
  std::vector<int64_t> parts_;
};

}  // namespace cinn::backend::cpu
