// Common subexpression elimination for `read_size`. Lengths that come from one integer then agree
// when the program compiles, so they need no check, and the ops on them fuse.
#include <algorithm>

#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/op.h"
#include "cinn/graph/replay.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"
#include "cinn/runtime/failure_text.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// For each symbol that repeats an earlier one of `region`: that one.
ir::ExprMap RepeatedSymbols(const Program& region) {
  ir::ExprMap repeats;
  std::vector<const Operation*> reads;
  for (const Instruction& op : region.instructions()) {
    if (op->op_type() != "read_size") continue;
    const ir::Expr& symbol = op->symbols[0];
    const auto first = std::ranges::find_if(reads, [&](const Operation* read) {
      return read->inputs[0].id() == op->inputs[0].id() &&
             LimitOf(read->symbols[0]) == LimitOf(symbol) &&
             IsSignedSymbol(read->symbols[0]) == IsSignedSymbol(symbol);
    });
    first == reads.end() ? reads.push_back(op.get()) : void(repeats[symbol] = (*first)->symbols[0]);
  }
  // Only the attributes of plain ops are rewritten, and the region's results must keep their types.
  const auto keep = [&](const std::vector<ir::Expr>& symbols) {
    for (const ir::Expr& symbol : symbols) repeats.erase(symbol);
  };
  for (const Instruction& op : region.instructions()) {
    const bool is_plain = op->symbols.empty() && op->regions.empty() &&
                          (!op->def->has_effects || op->outputs.empty());
    if (!is_plain && !repeats.empty()) keep(SymbolsIn(*op));
  }
  for (const Variable& output : region.outputs()) {
    for (const Dim& length : output.shape()) keep(SymbolsOf(length));
  }
  return repeats;
}

}  // namespace

Program ShareSizes(const Program& region) {
  const ir::ExprMap repeats = RepeatedSymbols(region);
  if (repeats.empty()) return region;
  Builder b;
  b.Assume(region);
  Replay replay(b, region, region.GetInputs());
  try {
    for (const Instruction& op : region.instructions()) {
      if (op->op_type() == "read_size" && repeats.contains(op->symbols[0])) continue;
      const auto renamed = std::make_shared<Operation>(*op);
      for (Attribute& attribute : renamed->attributes) {
        if (auto* sizes = std::get_if<Shape>(&attribute.value)) {
          for (Dim& size : *sizes) size = Substitute(size, repeats);
        } else if (auto* text = std::get_if<std::string>(&attribute.value)) {
          for (const auto& [repeat, first] : repeats)
            *text = runtime::WithFormulaFor(*text, repeat, Dim::Of(first));
        }
      }
      const auto holds = [](const Dim& formula) { return ir::ProvablyNonNegative(formula); };
      if (op->op_type() != "require" || !std::ranges::all_of((*renamed)[attr::kNonNegative], holds))
        replay.Append({renamed});
    }
  } catch (const Error&) {
    return region;  // It is sure to fail, and the call is the one to say so.
  }
  const Variables outputs = replay.Of(region.outputs());
  if (TypesOf(outputs) != TypesOf(region.outputs())) return region;
  return {region.GetInputs(), b.TakeInstructions(), outputs};
}

}  // namespace cinn::compiler
