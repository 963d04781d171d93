// Moves blocks of a matrix between a kernel's buffers and the panels that register tiles work on.
#pragma once

#include "cinn/backend/cpu/gemm/gemm_schedule.h"
#include "cinn/backend/cpu/loops/loop_nest.h"

namespace cinn::backend::cpu {

/// A block in memory as panels of `width` columns, one after another, each in row-major order.
struct Panels {
  int buffer = -1;
  int64_t width = 0;
  Dim height;  // Not needed for a single panel.
  Dim base;
  Dim row;  // The block's first.
  Dim column;

  /// `panel` is the first column of the panel that has `at_column`.
  Dim Offset(const Dim& at_row, const Dim& panel, const Dim& at_column) const {
    return base + (panel - column) * height + (at_row - row) * width + at_column - panel;
  }
  Expr Read(Type type, const Dim& at_row, const Dim& panel, const Dim& at_column) const;
};

class PlaneCopier {
 public:
  /// No plane has an axis of the number `spare`.
  PlaneCopier(int lanes, int spare, const Processor& processor, Locals& locals)
      : lanes_(lanes), spare_(spare), processor_(processor), locals_(locals) {}

  /// Leaves numbers in the lanes past the last column too, since subnormal garbage would be slow.
  void Pack(const GemmSchedule::Operand& operand, const Range& rows, const Range& columns,
            const Panels& into, ir::Block& block);
  /// In whole vectors, of a single panel.
  void Clear(Type type, const Range& rows, const Range& columns, const Panels& panels,
             ir::Block& block);
  /// The plane has an offset and a value for each of `buffers`.
  void Write(const Plane& plane, const std::vector<int>& buffers, const Range& rows,
             const Range& columns, ir::Block& block);

 private:
  using Body = std::function<void(const Range&, ir::Block&)>;

  void ForEachPanel(const Range& columns, int64_t width, ir::Block& block, const Body& body);
  void WriteRow(const Plane& plane, const std::vector<int>& buffers, const Range& columns,
                ir::Block& block);
  void PackRows(const Plane& plane, const Range& rows, const Range& columns, const Panels& into,
                ir::Block& block);
  void PackSquares(const Plane& plane, const Range& rows, const Range& columns, const Panels& into,
                   ir::Block& block);

  int lanes_;
  int spare_;
  const Processor& processor_;
  Locals& locals_;
};

}  // namespace cinn::backend::cpu
