// Schedules as text, such as "tasks(i0 by 4): loops(i0<4096, i1<768 x64 lanes)".
#include "cinn/backend/cpu/gemm/gemm_schedule.h"
#include "cinn/backend/cpu/schedule/schedule.h"
#include "cinn/common/text.h"

namespace cinn::backend::cpu {

std::string NestSchedule::str() const {
  const auto describe = [&](const Loop& loop) {
    if (loop.block != 0) return Str(loop.axis, " by ", loop.block);
    const bool is_vector = loop.axis == vector_axis && widest() > 1;
    return Str(loop.axis, "<", Brief(ExtentOf(loop.axis)),
               is_vector ? Str(" x", widest(), " lanes") : "");
  };
  return Str("loops(", Join(loops, ", ", describe),
             transposed.empty() ? "" : Str("; ", transposed.size(), " transposed"),
             streamed.empty()                     ? ""
             : streamed.begin()->second.is_true() ? "; streaming"
                                                  : "; streaming if large",
             ")");
}

std::string PhaseSchedule::str() const {
  const auto describe = [](const Cut& cut) {
    return Str(cut.axis, " by ", Brief(cut.chunk),
               cut.tile == cut.chunk ? "" : Str(" in tiles of ", Brief(cut.tile)));
  };
  return Str(cuts.empty() ? "one task" : Str("tasks(", Join(cuts, ", ", describe), ")"), ": ",
             Join(loop_nests, " "));
}

std::string GemmSchedule::str() const {
  const auto way = [](const Operand& operand) {
    return std::array{"in place", "packed", "packed by transposing"}[static_cast<int>(operand.way)];
  };
  return Str(
      "product of ", batch.axes.empty() ? "" : Brief(batch.size()) + " times ", Brief(rows()),
      " x ", Brief(depth()), " (", way(lhs), ") and ", Brief(depth()), " x ", Brief(columns()),
      " (", weights ? "packed once" : way(rhs), "): blocks of ", row_block, " x ", depth_block,
      " x ", column_block, ", tiles of ", strip, " x ", panel,
      chunks == 1 ? "" : Str(", the depth in ", Brief(chunks), " chunks"),
      decodes ? ", decoding the weights" : "",
      multiplication.function == ir::Builtin::kProduct
          ? ""
          : Str(", words of bytes by ", NameOf(multiplication.function)),
      multiplication.needs_corrections ? Str(" in groups of ", step, " with corrections") : "",
      stores_down ? ", stored transposed" : "");
}

}  // namespace cinn::backend::cpu
