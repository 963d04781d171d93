// A constant right operand. Each constant in it is packed when the program compiles, in its own
// narrow dtype, and what the operand computes from them is computed whenever it is read.
#pragma once

#include <vector>

#include "cinn/backend/cpu/gemm/packing.h"
#include "cinn/backend/cpu/loops/loop_program.h"

namespace cinn::backend::cpu {

class PackedWeights {
 public:
  /// Adds the phase that packs. `unit` is an axis of length 1 that the product does not use.
  PackedWeights(const GemmSchedule& schedule, const GemmSchedule::Weights& operand,
                const ir::Expr& unit, PlaneCopier& copier, Locals& locals, LoopProgram& program);

  const GemmSchedule::Weights& operand() const { return operand_; }

  struct Place {
    Dim batch;
    Dim depth;
    Dim panel;  // Its first column.
    Dim column;
  };
  /// What the packed constants, and the axes of the depth and the columns, are at that place.
  ir::ExprMap At(const Place& place) const;

  /// A load for each cache line that lies a page past those which a step reads at that place.
  std::vector<ir::Expr> Ahead(const Place& place) const;

  /// The buffer that StepsToCorrect gives.
  int corrections() const { return corrections_; }

 private:
  struct Source {
    ir::Expr value;
    FlatAxes depth;  // Those axes that it depends on.
    Panels panels;
    Dim matrix_size;
  };

  void AddCorrections(LoopProgram& program);

  const GemmSchedule& s_;
  const GemmSchedule::Weights& operand_;
  std::vector<Source> sources_;
  int corrections_ = -1;
};

}  // namespace cinn::backend::cpu
