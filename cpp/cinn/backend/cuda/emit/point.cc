#include "cinn/backend/cuda/emit/point.h"

#include <algorithm>

#include "cinn/ir/walk.h"
#include "cinn/kernel/math/expand.h"
#include "cinn/kernel/peeling.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cuda {
namespace {

using ir::IrNodeTy;
using Actions = std::vector<Action>;

/// Threads of a warp may part at a branch, so it must save at least this much work.
constexpr int kBranchWork = 16;

int WorkOf(const std::vector<Expr>& values) {
  int work = 0;
  for (const Expr& node : ir::PostOrder(values)) work += kernel::WorkOf(node);
  return work;
}

class PointWriter {
 public:
  PointWriter(Writer& out, const Expr& lane, const std::string& condition, int64_t peeling_budget)
      : out_(out), lane_(lane), condition_(condition), peeling_budget_(peeling_budget) {}

  /// Gives each piece of a concat its own branch.
  void Write(const Actions& actions) {
    const std::vector<Expr> values = ValuesOf(actions);
    const kernel::Axes axes(ir::PostOrder(values));
    for (const Expr& axis : axes.Of(axes.all() & ~LaneSet())) {
      const std::optional<kernel::Peeling> peeling = kernel::FindPeeling(values, axis);
      if (!peeling || peeling->added_nodes > peeling_budget_ ||
          2 * WorkOf(values) - WorkOf(peeling->before) - WorkOf(peeling->after) < 2 * kBranchWork)
        continue;
      peeling_budget_ -= peeling->added_nodes;
      const auto write_with = [&](const std::vector<Expr>& decided) {
        Actions own = actions;
        for (size_t i = 0; i < own.size(); ++i) own[i].value = decided[i];
        Write(own);
      };
      out_.Block(If(Str(out_.Value(axis), " < ", out_.Size(peeling->position))),
                 [&] { write_with(peeling->before); });
      return out_.Block("else ", [&] { write_with(peeling->after); });
    }
    lane_.defined() ? WriteVector(actions) : WriteElement(actions, {});
  }

 private:
  AxisSet LaneSet() const { return lane_.defined() ? lane_.axes() : 0; }

  /// The offset of the first lane, if the lanes of `access` are one aligned piece of memory.
  std::optional<Expr> PackOffset(const Expr& access) const {
    if (!access.is(IrNodeTy::Load) || IsLocal(access)) return {};
    const Dim first = Dim::Of(access.operand(0)) - Dim::Of(lane_);
    if (((first.axes() | access.operand(1).axes()) & LaneSet()) != 0 ||
        !ExactQuotient(first, ExtentOf(lane_)))
      return {};
    return first.expr();
  }

  std::string PackType(const Expr& access) {
    return Str(out_.prelude().Use("Pack"), "<", StoredTypeName(access.type()), ", ",
               ExtentOf(lane_), ">");
  }

  std::string Address(const Expr& access, const Expr& offset, bool written) {
    return Str(out_.Pointer(access, written), " + ", out_.Value(offset));
  }

  void LoadPack(const Expr& load, const Expr& offset) {
    std::string value = Str("load<", ExtentOf(lane_), ">(", Address(load, offset, false), ")");
    if (const Expr& guard = load.operand(1); !guard.is_true())
      value = Str(out_.Value(guard), " ? ", value, " : ", PackType(load), "{}");
    const std::string element =
        Str(out_.Define(PackType(load), out_.NewName("v"), value), ".at[", kLane, "]");
    out_.Bind(load, load.type().is_bool() ? Text{element + " != 0", true} : Text{element});
  }

  void WriteVector(const Actions& actions) {
    for (const Expr& node : ir::PostOrder(ValuesOf(actions))) {
      if (const std::optional<Expr> offset = PackOffset(node)) LoadPack(node, *offset);
    }
    std::vector<std::string> packs(actions.size());
    std::vector<std::string> stores;
    for (size_t i = 0; i < actions.size(); ++i) {
      const Expr& place = actions[i].place;
      const std::optional<Expr> offset = PackOffset(place);
      if (!offset || !ConditionOf(actions[i].value).is_true()) continue;
      packs[i] = out_.NewName("v");
      stores.push_back(Str("store(", Address(place, *offset, true), ", ", packs[i], ");"));
      out_.Line(PackType(place), " ", packs[i], ";");
    }
    out_.Hoist(ValuesOf(actions), LaneSet());
    out_.Loop(kLane, ExtentOf(lane_), 0, [&] {
      out_.BindCounter(lane_, kLane);
      WriteElement(actions, packs);
    });
    for (const std::string& store : stores) out_.Line(If(condition_), store);
  }

  /// An action that has a name in `packs` stores there.
  void WriteElement(const Actions& actions, const std::vector<std::string>& packs) {
    std::vector<Expr> values;
    for (const Action& action : actions) {
      values.push_back(action.reduces() ? Binary(action.combiner, action.place, action.value)
                                        : action.value);
    }
    const std::vector<Text> texts = out_.Values(values);
    for (size_t i = 0; i < actions.size(); ++i) {
      const Expr& place = actions[i].place;
      const std::string assignment = Str(" = ", texts[i].code, ";");
      if (IsLocal(place)) {
        out_.Line(actions[i].reduces() ? If(condition_) : "", out_.LocalText(place), assignment);
      } else if (!packs.empty() && !packs[i].empty()) {
        out_.Line(packs[i], ".at[", kLane, "]", assignment);
      } else {
        const Text offset = out_.Value(place.operand(0));
        const Expr guard = ConditionOf(actions[i].value);
        const std::string holds = guard.is_true() ? "" : Str(out_.Value(guard));
        out_.Line(If(AllOf({condition_, holds})), out_.Pointer(place, true), "[", offset.code, "]",
                  assignment);
      }
    }
  }

  Writer& out_;
  const Expr& lane_;
  const std::string& condition_;
  int64_t peeling_budget_;
};

}  // namespace

Actions Expanded(Actions actions, const ir::ExprMap& replacements) {
  constexpr kernel::math::Capabilities kCapabilities{
      .converts_float16 = true, .converts_bfloat16 = true, .fuses_multiply_add = true};
  std::vector<Expr> roots;
  for (const Action& action : actions) roots.insert(roots.end(), {action.value, action.place});
  Rewrite(roots, replacements);
  Expand(roots, kCapabilities);
  for (size_t i = 0; i < actions.size(); ++i) {
    actions[i].value = roots[2 * i];
    actions[i].place = roots[2 * i + 1];
  }
  return actions;
}

void WritePoint(Writer& out, const Actions& actions, const Expr& lane,
                const std::string& condition) {
  PointWriter(out, lane, condition, kernel::PeelingBudget(ValuesOf(actions))).Write(actions);
}

}  // namespace cinn::backend::cuda
