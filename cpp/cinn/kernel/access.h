// How stages walk memory: what every back end asks before it chooses a schedule.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cinn/kernel/stages.h"

namespace cinn::kernel {

/// A load, or the store of an output.
struct Access {
  Expr load;  // Undefined for a store.
  Type type;
  Dim offset;

  /// In elements, without its sign. Nothing if the steps along `axis` differ.
  std::optional<double> StrideAlong(const Expr& axis) const;
  /// The axis along which it is contiguous; undefined if there is none.
  Expr FastAxis() const;
  /// Whether its offset depends on a value, as a gather's does.
  bool IsIndirect() const;
};

/// Those of these stages, temporaries aside.
std::vector<Access> AccessesOf(const StagedKernel& kernel, std::span<const int> stages);

/// The axes from the outermost to the innermost, as most of the bytes moved are laid out.
class AxisOrder {
 public:
  explicit AxisOrder(const StagedKernel& kernel);

  std::vector<Expr> Of(AxisSet set) const;

 private:
  std::vector<Expr> axes_;
};

}  // namespace cinn::kernel
