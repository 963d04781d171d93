// What one launch does.
//
// The axes that its reductions keep are its rows. A team of threads takes a row through the loop
// nests in turn, sharing out each loop nest's inner axes. A pointwise phase is one long row.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/access.h"

namespace cinn::backend::cuda {

using ir::AxisSet;
using ir::Expr;

/// A Load of a value that a thread holds. It depends on `axes`, and is read where it was written.
Expr Local(Type type, int number, std::span<const Expr> axes);
inline bool IsLocal(const Expr& node) { return node.is(ir::IrNodeTy::Load) && node.payload() < 0; }

struct Action {
  enum class Kind : uint8_t {
    kStore,
    kKeep,           // For a later loop nest over the same axes.
    kReduceRow,      // Over the loop nest's inner axes.
    kReduceColumns,  // Over the rows that the block takes.
  };

  Kind kind;
  Expr value;
  Expr place;  // The Load that reads the result: a local, but for a store.
  ir::IrNodeTy combiner{};

  bool reduces() const { return kind >= Kind::kReduceRow; }
};

std::vector<Expr> ValuesOf(const std::vector<Action>& actions);
void RewriteValues(std::vector<Action>& actions, const ir::ExprMap& replacements);

struct ThreadLoops {
  std::vector<Expr> inner;  // Outermost first.
  std::vector<Action> actions;
};

struct GridPhase {
  std::vector<Expr> rows;  // Outermost first.
  std::vector<ThreadLoops> loop_nests;
  /// Stores what the block has reduced over its rows.
  ThreadLoops column_stores;
  int locals = 0;
};

inline bool HasFreeAxis(AxisSet taken) { return ~taken != 0; }
/// A schedule asks for a further axis only if there is one.
inline Expr FreeAxis(AxisSet taken, const Dim& extent) {
  return ir::MakeAxis(std::countr_one(taken), extent);
}
AxisSet SetOf(std::span<const Expr> axes);
Dim VolumeOf(std::span<const Expr> axes);

/// In ascending order.
std::vector<int> StagesOf(const kernel::Phase& phase);

/// How some stages can be one phase.
struct Arrangement {
  AxisSet rows = 0;
  bool reduces = false;
  bool reduces_columns = false;
  /// No stage waits for a reduction, and all have the same axes, so blocks can share a row.
  bool is_one_loop_nest = true;
  /// A stage with inner axes waits for a reduction.
  bool rereads = false;
};
std::optional<Arrangement> Arrange(const kernel::StagedKernel& kernel,
                                   const kernel::AxisOrder& order, std::span<const int> stages,
                                   AxisSet outer);

/// The same phase, but each loop nest keeps what a later one would load or compute again.
GridPhase KeepingRows(GridPhase phase);

/// Whether every index of the phase is sure to fit 32 bits.
bool HasNarrowIndices(const GridPhase& phase);

}  // namespace cinn::backend::cuda
