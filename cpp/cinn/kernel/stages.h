// A kernel's values arranged into loop nests.
//
// A stage is a value that is written to memory: an output, or a temporary that other stages read. A
// temporary is indexed by the axes that its value depends on, so it is always read at the position
// it was written. A loop nest computes stages with the same axes. A phase is a list of loop nests
// that can run tile by tile over their shared outer axes.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

struct Stage {
  Expr value;
  AxisSet kept = 0;
  AxisSet reduced = 0;  // Not empty if the stage is a reduction, whose value is the Reduce node.
  int buffer = -1;      // These two are set for an output.
  Expr offset;
  std::vector<int> reads;  // Temporaries.

  bool is_temporary() const { return buffer < 0; }
  AxisSet axes() const { return kept | reduced; }
  /// What is computed at each point of `axes()`.
  const Expr& body() const { return reduced != 0 ? value.operand(0) : value; }
};

struct LoopNest {
  AxisSet axes;
  std::vector<int> stages;
};

struct Phase {
  AxisSet outer;  // May be cut into tiles. Cutting an axis that a stage reduces makes partials.
  std::vector<LoopNest> loop_nests;
};

struct StagedKernel {
  Axes axes;
  std::vector<Stage> stages;
  std::unordered_map<Expr, int> temporary_of;
  std::vector<Phase> phases;

  /// The nodes that a loop nest of these stages evaluates, with the temporaries of others as
  /// leaves.
  std::vector<Expr> NodesOf(std::span<const int> members) const;
  /// Whether `node` is a temporary that is not one of `members`.
  bool IsOtherTemporary(const Expr& node, std::span<const int> members) const;
};

/// Makes a stage of each output, each reduction, and each value of at least `hoisted_work` that is
/// read by something with more axes. Stages come after those they read.
StagedKernel FindStages(const Kernel& kernel, int hoisted_work);

/// Whether these stages do well as one phase with those outer axes.
using PhaseTest = std::function<bool(std::span<const int> stages, AxisSet outer)>;

/// Fills in `phases`, joining the largest stages first.
void FormPhases(StagedKernel& kernel, const PhaseTest& suits);

/// The work above which a value is better kept in a temporary than computed again. `from` is the
/// phase that computes it first, and `same_phase` whether it is needed again within that phase.
using KeepThreshold = std::function<int(const Phase& from, bool same_phase)>;

/// Adds a temporary for each costly value that a later loop nest would compute again.
void KeepCostlyValues(StagedKernel& kernel, const KeepThreshold& threshold);

}  // namespace cinn::kernel
