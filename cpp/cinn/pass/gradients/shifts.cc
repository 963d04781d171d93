#include "cinn/pass/gradients/shifts.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/reduce.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph;

/// What becomes of a value if `d` is added to the reduction's result: it gains `times * d`, or is
/// multiplied by the exponential of that.
struct Effect {
  int times = 0;
  bool multiplies = false;
  Ints axes;            // Those of the value along which `d` varies.
  std::string factors;  // Names the single numbers that `d` has been scaled by.

  bool IsLike(const Effect& other) const {
    return multiplies == other.multiplies && axes == other.axes && factors == other.factors;
  }
};
using Known = std::optional<Effect>;

Ints LongAxes(const Shape& shape) {
  Ints axes = ops::AxisRange(0, std::ssize(shape));
  std::erase_if(axes, [&](int64_t d) { return shape[d] == 1; });
  return axes;
}

/// `effect`, where axis `from[i]` has become axis `to[i]`. Nothing if one of its axes is gone.
Known Moved(Effect effect, const Ints& from, const Ints& to) {
  for (int64_t& axis : effect.axes) {
    const size_t i = std::ranges::find(from, axis) - from.begin();
    if (i == from.size()) return {};
    axis = to[i];
  }
  return effect;
}

Known Combined(Effect x, const Effect& y, int sign, bool multiplies) {
  if (x.times == 0) x = {0, y.multiplies, y.axes, y.factors};
  if (x.multiplies != multiplies || (y.times != 0 && !x.IsLike(y))) return {};
  x.times += sign * y.times;
  return x;
}

class Follower {
 public:
  explicit Follower(const Variable& start) {
    effects_[start.id()] = {1, false, LongAxes(start.shape())};
  }

  bool Affects(const Variable& value) const { return effects_.contains(value.id()); }

  /// Whether the effect on the result of `op` is known.
  bool Follow(const Operation& op) {
    const Known effect = op.outputs.size() == 1 && op.regions.empty() ? EffectOn(op) : std::nullopt;
    if (effect && effect->times != 0) effects_[op.output().id()] = *effect;
    return effect.has_value();
  }

  void Note(const Operation& op) {
    if (op.def->is_fill && op[attr::kValue].as<double>() == 0) zeros_.insert(op.output().id());
    if (op.op_type() == "isfinite") finite_.emplace(op.output().id(), op.inputs[0].id());
  }

 private:
  Effect Of(const Variable& value) const {
    return Affects(value) ? effects_.at(value.id()) : Effect();
  }

  Effect Aligned(const Operation& op, size_t operand) const {
    const Variable& x = op.inputs[operand];
    return Moved(Of(x), ops::AxisRange(0, x.rank()), AlignmentIn(op, x)).value_or(Effect());
  }

  Known EffectOn(const Operation& op) const {
    Effect x = Of(op.inputs[0]);
    if (IsOneOf(op, {"elementwise_add", "subtract"}))
      return Combined(Aligned(op, 0), Aligned(op, 1), op.op_type() == "subtract" ? -1 : 1, false);
    if (IsOneOf(op, {"elementwise_mul", "divide"})) return OnProduct(op);
    if (op.op_type() == "select") return OnChoice(op);
    if (op.op_type() == (x.multiplies ? "log" : "exp")) {
      x.multiplies = !x.multiplies;
      return x;
    }
    if (op.op_type() == "reduce_sum" && x.multiplies) {
      Ints kept = ops::AxisRange(0, op.inputs[0].rank());
      for (const int64_t d : ops::ReducedDimensions(op)) std::erase(kept, d);
      return Moved(x, kept, op[attr::kKeepDim] ? kept : ops::AxisRange(0, std::ssize(kept)));
    }
    if (op.def->is_reshape) return OnReshape(op);
    if (op.op_type() == "negative") x.times *= x.multiplies ? 1 : -1;
    return IsOneOf(op, {"negative", "cast", "ensure_shape"}) ? Known(x) : std::nullopt;
  }

  Known OnProduct(const Operation& op) const {
    Effect x = Aligned(op, 0);
    const Variable& y = op.inputs[1];
    if (x.times == 0 || x.multiplies)
      return Combined(x, Aligned(op, 1), op.op_type() == "divide" ? -1 : 1, true);
    if (Affects(y) || ElementCount(y.shape()) != 1) return {};
    x.factors += Str(op.op_type(), " ", Quote(y.id()));
    return x;
  }

  /// A zero stays one under any factor. An infinite maximum is commonly replaced by 0.
  Known OnChoice(const Operation& op) const {
    const Effect x = Aligned(op, 1);
    const auto tested = finite_.find(op.inputs[0].id());
    const bool keeps_finite = tested != finite_.end() && tested->second == op.inputs[1].id();
    return zeros_.contains(op.inputs[2].id()) && (x.multiplies || keeps_finite) ? Known(x)
                                                                                : std::nullopt;
  }

  Known OnReshape(const Operation& op) const {
    const Shape& before = op.inputs[0].shape();
    const Shape& after = op.output().shape();
    const auto is_same = [&](int64_t a, int64_t b) { return before[a] == after[b]; };
    if (!std::ranges::equal(LongAxes(before), LongAxes(after), is_same)) return {};
    return Moved(Of(op.inputs[0]), LongAxes(before), LongAxes(after));
  }

  std::unordered_map<std::string, Effect> effects_;
  IdSet zeros_;
  std::unordered_map<std::string, std::string> finite_;  // What each test is of.
};

}  // namespace

bool Cancels(const Program& program, size_t position,
             const std::function<bool(const Variable&)>& matters) {
  Follower follower(program[position]->output());
  const auto is_affected = [&](const Variable& value) { return follower.Affects(value); };
  for (const Instruction& op : std::span(program.instructions()).subspan(position + 1)) {
    follower.Note(*op);
    const bool passes_it =
        std::ranges::any_of(op->inputs, is_affected) && std::ranges::any_of(op->outputs, matters);
    if (passes_it && !follower.Follow(*op)) return false;
  }
  return std::ranges::none_of(program.outputs(),
                              [&](const Variable& y) { return is_affected(y) && matters(y); });
}

}  // namespace cinn::pass
