// Schedules as text, such as "tasks(i0 by 4): sweep(i0<4096, i1<768 x64 lanes)".
#include "cinn/backend/cpu/schedule.h"
#include "cinn/common/text.h"

namespace cinn::backend::cpu {

std::string SweepSchedule::str() const {
  const auto describe = [&](const Loop& loop) {
    if (loop.block != 0) return Str(loop.axis, " by ", loop.block);
    const bool is_vector = loop.axis == vector_axis && widest() > 1;
    return Str(loop.axis, "<", Brief(ExtentOf(loop.axis)),
               is_vector ? Str(" x", widest(), " lanes") : "");
  };
  return Str("sweep(", Join(loops, ", ", describe),
             transposed.empty() ? "" : Str("; ", transposed.size(), " transposed"),
             streamed.empty() ? "" : "; streaming", ")");
}

std::string PhaseSchedule::str() const {
  const auto describe = [](const Cut& cut) {
    return Str(cut.axis, " by ", Brief(cut.chunk),
               cut.tile == cut.chunk ? "" : Str(" in tiles of ", Brief(cut.tile)));
  };
  return Str(cuts.empty() ? "one task" : Str("tasks(", Join(cuts, ", ", describe), ")"), ": ",
             Join(sweeps, " "));
}

}  // namespace cinn::backend::cpu
