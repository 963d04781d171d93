// Finds what a loop nest can leave for later ones, so that a row is read from memory once.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cinn/backend/cuda/schedule/phase.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cuda {
namespace {

using ir::IrNodeTy;

struct Kept {
  Expr value;
  size_t first;  // The loop nest that computes it.
  size_t last;   // The last that reads it.
  Expr place;
};

/// What it is made from takes less room, and is quick to convert again.
bool WidensLoad(const Expr& node) {
  const bool converts = node.is(IrNodeTy::Cast) || IsCall(node, ir::Builtin::kConvert);
  return converts && node.operand(0).is(IrNodeTy::Load) &&
         node.operand(0).type().bytes() < node.type().bytes();
}

/// The largest values that come from memory, differ at each point and occur in several loop nests.
std::vector<Kept> FindRepeats(const GridPhase& phase) {
  std::vector<Kept> repeats;
  std::unordered_set<Expr> from_memory;
  std::unordered_map<Expr, size_t> computed_in;
  for (size_t s = 0; s < phase.loop_nests.size(); ++s) {
    const ThreadLoops& loop_nest = phase.loop_nests[s];
    if (loop_nest.inner.empty()) continue;
    const AxisSet axes = SetOf(phase.rows) | SetOf(loop_nest.inner);
    const auto is_repeat = [&](const Expr& node) {
      const auto earlier = computed_in.find(node);
      return earlier != computed_in.end() && earlier->second < s && node.axes() == axes;
    };
    for (const Expr& node : ir::PostOrder(ValuesOf(loop_nest.actions), is_repeat)) {
      if (is_repeat(node)) {
        auto kept = std::ranges::find(repeats, node, &Kept::value);
        if (kept == repeats.end()) kept = repeats.insert(kept, {node, computed_in.at(node)});
        kept->last = s;
        continue;
      }
      const auto is_from_memory = [&](const Expr& other) { return from_memory.contains(other); };
      if (!node.is(IrNodeTy::Load) && std::ranges::none_of(node.operands(), is_from_memory))
        continue;
      from_memory.insert(node);
      if (node.axes() == axes && !kernel::IsIndex(node) && !WidensLoad(node))
        computed_in.emplace(node, s);
    }
  }
  std::ranges::stable_sort(repeats, {}, &Kept::first);
  return repeats;
}

}  // namespace

GridPhase KeepingRows(GridPhase phase) {
  std::vector<Kept> repeats = FindRepeats(phase);
  std::vector<const Kept*> holders;  // The latest value of each local.
  for (Kept& kept : repeats) {
    const auto holder = std::ranges::find_if(holders, [&](const Kept* other) {
      return other->last <= kept.first && other->value.type() == kept.value.type() &&
             other->value.axes() == kept.value.axes();
    });
    if (holder != holders.end()) {
      kept.place = std::exchange(*holder, &kept)->place;
      continue;
    }
    std::vector<Expr> axes = phase.rows;
    std::ranges::copy(phase.loop_nests[kept.first].inner, std::back_inserter(axes));
    kept.place = Local(kept.value.type(), phase.locals++, axes);
    holders.push_back(&kept);
  }

  for (size_t s = 0; s < phase.loop_nests.size(); ++s) {
    ThreadLoops& loop_nest = phase.loop_nests[s];
    ir::ExprMap reads;
    for (const Kept& kept : repeats) {
      if (kept.first == s)
        loop_nest.actions.push_back({Action::Kind::kKeep, kept.value, kept.place});
      if (kept.first < s && s <= kept.last && loop_nest.inner == phase.loop_nests[kept.first].inner)
        reads.emplace(kept.value, kept.place);
    }
    RewriteValues(loop_nest.actions, reads);
  }
  return phase;
}

}  // namespace cinn::backend::cuda
