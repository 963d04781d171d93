// What follows from giving a loop nest's lanes to one of its axes: how each access then moves, and
// at what cost.
#pragma once

#include <optional>
#include <vector>

#include "cinn/backend/cpu/schedule/nest_schedule.h"

namespace cinn::backend::cpu {

class VectorAxis {
 public:
  VectorAxis(const Context& context, const PhaseSchedule& phase, const Profile& profile, Expr axis);

  const Expr& axis() const { return axis_; }
  /// Of one register.
  int lanes() const { return lanes_; }
  const std::vector<TransposedLoad>& transposed() const { return transposed_; }
  /// The axes whose loops are unrolled within the vector loop, so that records move whole.
  AxisSet field_axes() const { return shuffles_fields_ ? field_axes_ : 0; }
  /// Whether some access is neither contiguous nor transposed.
  bool is_scattered() const { return is_scattered_; }
  /// Whether its vectors come only from transposed copies that the tile shares.
  bool reads_only_copies() const { return shares_copies_ && !reads_memory_; }

  /// Instructions for each element.
  double Cost() const;
  /// Whether a loop over `inner` within the vector loop would combine lanes at every step.
  bool CombinesLanes(AxisSet inner) const;

 private:
  double Length(const Expr& axis) const { return Estimate(phase_.Length(axis)); }
  std::optional<AxisSet> FieldsOf(const kernel::Access& access) const;
  AxisSet ChooseFieldAxes() const;
  double Repeats(const kernel::Access& access) const;
  double ShuffleCost(const kernel::Access& access) const;
  double TranspositionCost(const kernel::Access& access) const;
  int TransposedSide(const kernel::Access& access) const;
  void Place(const kernel::Access& access);

  const Context& context_;
  const PhaseSchedule& phase_;
  const Profile& profile_;
  Expr axis_;
  int lanes_;
  AxisSet field_axes_;

  std::vector<TransposedLoad> transposed_;
  double moving_cost_ = 0;  // The instructions for a vector beyond those for contiguous memory.
  bool shuffles_fields_ = false;
  bool is_scattered_ = false;
  bool shares_copies_ = false;
  bool reads_memory_ = false;
};

}  // namespace cinn::backend::cpu
