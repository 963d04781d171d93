// Makes one matmul of several that share an operand.
#include <algorithm>
#include <map>

#include "cinn/graph/ops/families.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

using namespace graph::ops;
using Instructions = std::vector<Instruction>;

/// Keeps the concat within what one kernel takes.
constexpr size_t kMostMerged = 32;
// Products this narrow leave lanes idle, and gain up to three times. Wider ones gain nothing.
constexpr int64_t kMostNarrowColumns = 16;
constexpr int64_t kFewestTallRows = 64;

/// The ops that have the same number of matmuls on their longest path from the inputs. Its matmuls
/// are independent of each other, and can run after the rest.
struct Level {
  Instructions rest;
  Instructions matmuls;
};

std::vector<Level> InLevels(const Program& program) {
  std::vector<Level> levels;
  std::unordered_map<std::string, size_t> ready;
  std::unordered_map<Expr, size_t> defined;  // The level of each run-time symbol.
  size_t last_impure = 0;                    // Such ops keep their order.
  for (const Instruction& op : program.instructions()) {
    size_t level = 0;
    for (const Variable& input : op->inputs) level = std::max(level, ready[input.id()]);
    if (!defined.empty()) {
      for (const Expr& symbol : SymbolsIn(*op)) level = std::max(level, defined[symbol]);
    }
    if (!IsPure(*op)) level = last_impure = std::max(level, last_impure);
    for (const Expr& symbol : op->lasting_symbols()) defined[symbol] = level;
    const bool is_matmul = op->op_type() == "matmul";
    for (const Variable& output : op->outputs) ready[output.id()] = level + (is_matmul ? 1 : 0);
    if (level == levels.size()) levels.emplace_back();
    (is_matmul ? levels[level].matmuls : levels[level].rest).push_back(op);
  }
  return levels;
}

bool IsTallAndNarrow(const Operation& matmul) {
  const Shape& shape = matmul.output().shape();
  return matmul.inputs[1].rank() == 2 && AtWorst(shape.back()) <= kMostNarrowColumns &&
         Estimate(ElementCount(Shape(shape.begin(), shape.end() - 1))) >= kFewestTallRows;
}

struct Merging {
  size_t side;   // The operand in which the matmuls differ.
  bool batches;  // Along a new first axis, rather than along the rows or columns.
  bool only_narrow = false;

  /// The axis of that operand that becomes the rows or the columns.
  int FreeAxis(const Operation& op) const {
    const bool is_last = side == 0 ? op[kTransA] : !op[kTransB];
    return static_cast<int>(op.inputs[side].rank()) - (is_last ? 1 : 2);
  }

  /// Equal for the matmuls that can merge, and empty for one that cannot.
  std::string KeyOf(const Operation& op) const {
    if (op.inputs[0].rank() < 2 || op.inputs[1].rank() < 2) return "";
    if (only_narrow && !IsTallAndNarrow(op)) return "";
    Shape shape = op.inputs[side].shape();
    if (!batches && !std::exchange(shape[FreeAxis(op)], 0).is_constant()) return "";
    return Str(Quote(op.inputs[1 - side].id()), ListStr(shape), op[kTransA], op[kTransB],
               op[kAlpha]);
  }

  /// The ops that give the results of `matmuls`.
  Instructions Merge(Builder& b, const Instructions& matmuls) const {
    const Operation& first = *matmuls[0];
    const auto rank = static_cast<int>(first.output().rank());
    Variables pieces;
    for (const Instruction& op : matmuls) {
      const Variable& piece = op->inputs[side];
      pieces.push_back(
          batches ? b.Op("expand_dims", {piece}, {kAxes(AxisRange(0, rank + 1 - piece.rank()))})
                  : piece);
    }
    Variables operands = first.inputs;
    operands[side] = b.Concat(pieces, batches ? 0 : FreeAxis(first));
    const Variable product = b.Append({first.def, operands, first.attributes})[0];

    Instructions built = b.TakeInstructions();
    for (const Instruction& op : built) op->origin = first.origin;
    const int axis = batches ? 0 : rank - 2 + static_cast<int>(side);
    int64_t end = 0;
    for (const Instruction& op : matmuls) {
      const int64_t start = end;
      end += batches ? 1 : op->output().shape()[axis].constant();
      b.Op("slice", {product},
           {kAxes({axis}), kStarts({start}), kEnds({end}),
            kDecreaseAxis(graph::Ints(batches ? 1 : 0, axis))});
      built.push_back(b.TakeInstructions()[0]);
      built.back()->outputs = op->outputs;
      built.back()->origin = op->origin;
    }
    return built;
  }

  std::vector<Instructions> Siblings(const Instructions& matmuls) const {
    std::vector<Instructions> sets;
    std::map<std::string, size_t> open;
    for (const Instruction& op : matmuls) {
      const std::string key = KeyOf(*op);
      const size_t set = open.try_emplace(key, sets.size()).first->second;
      if (set == sets.size()) sets.emplace_back();
      sets[set].push_back(op);
      if (key.empty() || sets[set].size() == kMostMerged) open.erase(key);
    }
    return sets;
  }

  Program Run(const Program& program) const {
    Builder b;
    b.Assume(program);
    Instructions result;
    for (const Level& level : InLevels(program)) {
      result.insert(result.end(), level.rest.begin(), level.rest.end());
      for (const Instructions& set : Siblings(level.matmuls))
        std::ranges::copy(set.size() > 1 ? Merge(b, set) : set, std::back_inserter(result));
    }
    // Every merge adds ops. Without one, the order stays too.
    return result.size() == program.size() ? program : Program(program.GetInputs(), result);
  }
};

Program MergeOnBothSides(const Program& program, bool batches) {
  return Merging{0, batches}.Run(Merging{1, batches}.Run(program));
}

}  // namespace

Program DotMerger(const Program& program, const IdSet& /*fetched*/) {
  return MergeOnBothSides(program, /*batches=*/false);
}

Program NarrowDotMerger(const Program& program, const IdSet& /*fetched*/) {
  if (!HasOneOf(program, {"matmul"})) return program;
  return Merging{.side = 1, .batches = false, .only_narrow = true}.Run(program);
}

Program DenseMerge(const Program& program, const IdSet& /*fetched*/) {
  return MergeOnBothSides(program, /*batches=*/true);
}

}  // namespace cinn::pass
