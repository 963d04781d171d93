#include "cinn/backend/cpu/schedule/vector_axis.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cinn/backend/cpu/llvm/memory.h"
#include "cinn/backend/cpu/llvm/shuffles.h"
#include "cinn/ir/build.h"

namespace cinn::backend::cpu {
namespace {

using kernel::Access;
using kernel::Stage;

constexpr int kUnrolledFieldWork = 160;  // More is no faster, and slower to compile.
constexpr int kLargestSquare = 8;     // Of a transposition. 16 is no faster, and slower to compile.
constexpr int kRepeatsWorthCopy = 8;  // Even of rows so short that shuffles could part them.
// So much work, as in a math function, is a long chain of instructions. A reduction that cannot
// take several vectors at once waits for each link, and measures so many times as slow.
constexpr int kChainedWork = 16;
constexpr double kLoneVectorSlowdown = 1.7;

bool IsChained(const Profile& profile) {
  return !profile.reductions.empty() && profile.work >= kChainedWork;
}

}  // namespace

VectorAxis::VectorAxis(const Context& context, const PhaseSchedule& phase, const Profile& profile,
                       Expr axis)
    : context_(context),
      phase_(phase),
      profile_(profile),
      axis_(std::move(axis)),
      lanes_(std::min(context.processor.vector_bytes / profile.widest,
                      static_cast<int>(std::bit_ceil(
                          static_cast<uint64_t>(std::clamp(Length(axis_), 1.0, 64.0)))))),
      field_axes_(ChooseFieldAxes()) {
  for (const Access& access : profile.accesses) Place(access);
  for (const int temporary : profile.temporaries) {
    if (Has(context.kernel.stages[temporary].kept, axis_) &&
        context.layouts[temporary].back() != axis_)
      moving_cost_ += lanes_;
  }
  // Copies are aligned, and the other operand is loaded once for several registers.
  if (reads_only_copies()) --moving_cost_;
}

double VectorAxis::Cost() const {
  const double length = std::max(Length(axis_), 1.0);
  const bool waits = IsChained(profile_) && (is_scattered_ || length < 4 * lanes_);
  const double work = profile_.work * (waits ? kLoneVectorSlowdown : 1);
  double row = 2 + std::ceil(length / lanes_) * (work + moving_cost_);
  for (const Stage* stage : profile_.reductions) {
    // Each halving is a shuffle and the combiner, which for a float's bound also looks for NaN.
    const bool minds_nan =
        stage->value.type().is_float() && CombinerOf(stage->value) != ir::IrNodeTy::Add;
    if (Has(stage->reduced, axis_)) row += (minds_nan ? 4 : 2) * std::log2(lanes_);
  }
  return row / length;
}

bool VectorAxis::CombinesLanes(AxisSet inner) const {
  return std::ranges::any_of(profile_.reductions, [&](const Stage* stage) {
    return Has(stage->reduced, axis_) && (stage->kept & inner) != 0;
  });
}

/// If each lane touches a short record of its own: the axes that move within it.
std::optional<AxisSet> VectorAxis::FieldsOf(const Access& access) const {
  const std::optional<Dim> stride = StrideOf(access.offset, axis_);
  if (!stride || !stride->is_constant() || stride->constant() < 2 ||
      stride->constant() > std::min(kLongestRecord, context_.processor.vector_registers * 3 / 4))
    return {};
  AxisSet fields = 0;
  for (const Expr& other : context_.kernel.axes.Of(access.offset.axes() & ~axis_.axes())) {
    if (ExactQuotient(StrideOf(access.offset, other).value_or(1), *stride)) continue;
    if (AtWorst(ExtentOf(other)) > Estimate(*stride) || phase_.Length(other) != ExtentOf(other))
      return {};
    fields |= other.axes();
  }
  // Matrices from 3 x 3 on measure up to twice as slow this way.
  if (std::popcount(fields) > 1 && stride->constant() > kMaxShuffledStride) return {};
  return fields;
}

AxisSet VectorAxis::ChooseFieldAxes() const {
  AxisSet fields = 0;
  for (const Access& access : profile_.accesses) fields |= FieldsOf(access).value_or(0);
  const double volume = context_.kernel.axes.EstimateVolume(fields);
  // Unless they are the innermost axes, each field is a stream of its own in other accesses.
  const bool is_innermost = Has(fields, context_.order.Of(profile_.axes).back());
  const bool suits = volume * profile_.work <= kUnrolledFieldWork && !CombinesLanes(fields) &&
                     (is_innermost || volume <= kMaxShuffledStride);
  return suits ? fields : 0;
}

/// How many times a tile is sure to read each element of `access`. It is 1 for pointwise and
/// window loop nests, which gain nothing from a copy.
double VectorAxis::Repeats(const Access& access) const {
  if (profile_.reductions.empty() || profile_.window != 0) return 1;
  double repeats = 1;
  for (const Expr& axis : context_.kernel.axes.Of(profile_.axes & ~access.offset.axes())) {
    if (phase_.Length(axis).is_constant()) repeats *= Length(axis);
  }
  return repeats;
}

/// For a vector that is shuffled to or from whole ones.
double VectorAxis::ShuffleCost(const Access& access) const {
  const double stride = access.StrideAlong(axis_).value_or(INFINITY);
  if (const auto fields = FieldsOf(access); fields && ir::IsSubset(*fields, field_axes_))
    return 1 + ShufflesPerField(static_cast<int>(stride));
  return access.load.defined() && stride <= kMaxShuffledStride ? 2 * stride : INFINITY;
}

double VectorAxis::TranspositionCost(const Access& access) const {
  return 1.25 * lanes_ / (context_.readers.at(access.load) * Repeats(access));
}

/// The side of the squares in which `access` is best read, or 0.
int VectorAxis::TransposedSide(const Access& access) const {
  const Expr fast = access.FastAxis();
  const double stride = access.StrideAlong(axis_).value_or(0);
  if (!access.load.defined() || !access.load.operand(1).is_true() || !fast.defined() ||
      stride <= 1 || StrideOf(access.offset, fast) != Dim(1) || access.IsIndirect())
    return 0;
  const bool repeats = Repeats(access) >= kRepeatsWorthCopy;
  // Shuffled fields come one vector at a time, and a copy gives several.
  if (!repeats && !IsChained(profile_) &&
      (stride <= kMaxShuffledStride || ShuffleCost(access) <= TranspositionCost(access)))
    return 0;
  double size = 1;
  for (const Expr& other : context_.kernel.axes.Of(access.offset.axes())) size *= Length(other);
  const double columns = repeats ? std::max<double>(Length(fast), kSmallestSquare) : Length(fast);
  const auto shorter = static_cast<uint64_t>(std::min(columns, Length(axis_)));
  const int side =
      std::min(context_.processor.vector_bytes / access.type.bytes(),
               static_cast<int>(std::bit_floor(std::min<uint64_t>(shorter, kLargestSquare))));
  return side >= kSmallestSquare && size <= 2 * kLevel2Tile ? side : 0;
}

void VectorAxis::Place(const Access& access) {
  if (const int side = TransposedSide(access); side != 0) {
    transposed_.push_back({access.load, access.FastAxis(), side, context_.bytes > kCachedBytes});
    moving_cost_ += TranspositionCost(access);
    (Repeats(access) > 1 ? shares_copies_ : reads_memory_) = true;
    return;
  }
  reads_memory_ |= access.load.defined() && Has(access.offset.axes(), axis_);
  if (access.StrideAlong(axis_).value_or(INFINITY) <= 1) return;
  is_scattered_ = true;
  shuffles_fields_ |= FieldsOf(access).value_or(0) != 0;
  moving_cost_ += std::min(ShuffleCost(access), 2.0 * lanes_);
}

}  // namespace cinn::backend::cpu
