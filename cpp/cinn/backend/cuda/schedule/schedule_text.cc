// Schedules as text, such as "1024 blocks of 256, 64 threads along a row: loops(i1<768 x4)".
#include "cinn/backend/cuda/schedule/schedule.h"
#include "cinn/common/text.h"

namespace cinn::backend::cuda {

std::string RowSchedule::str(const GridPhase& phase) const {
  std::string text = Str(Brief(blocks), " blocks of ", threads);
  if (phase.locals > 0) {
    text += Str(", ", Brief(team), across_rows ? " threads down a column" : " threads along a row",
                chunks == 1 ? "" : Str(" in ", Brief(chunks), " chunks"));
  }
  if (keeping != Keeping::kNothing)
    text += keeping == Keeping::kRegisters ? ", kept in registers" : ", kept in shared memory";
  if (!phase.column_stores.actions.empty()) text += ", with partial columns";
  text += ':';
  for (size_t s = 0; s < walks.size(); ++s) {
    if (phase.loop_nests[s].inner.empty()) continue;
    const auto describe = [](const Expr& axis) { return Str(axis, "<", Brief(ExtentOf(axis))); };
    text += Str(" loops(", Join(phase.loop_nests[s].inner, ", ", describe),
                walks[s].vector == 1 ? "" : Str("; vectors of ", walks[s].vector), ")");
  }
  return text.ends_with(':') ? text + " one value" : text;
}

std::string TileSchedule::str() const {
  return Str(Brief(blocks), " blocks of ", threads, ": tiles(", down, " by ", height, ", ", across,
             " by ", width, "; ", transposed.size(), " transposed)");
}

std::string GemmTiling::str(const Gemm& product) const {
  const auto size = [](const std::vector<Expr>& axes) { return Brief(VolumeOf(axes)); };
  return Str(Brief(blocks), " blocks of ", threads, ": product(",
             product.batch.empty() ? "" : size(product.batch) + " of ", "[", size(product.rows),
             ", ", size(product.depth), "] @ [", size(product.depth), ", ", size(product.columns),
             "]; tiles of ", height, " by ", width,
             chunks == 1 ? "" : Str("; in ", Brief(chunks), " chunks"), ")");
}

}  // namespace cinn::backend::cuda
