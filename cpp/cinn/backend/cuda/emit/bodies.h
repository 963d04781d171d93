// The body of a phase's function, for each kind of schedule.
#pragma once

#include "cinn/backend/cuda/emit/writer.h"
#include "cinn/backend/cuda/schedule/schedule.h"

namespace cinn::backend::cuda {

/// `partial_axis`, if defined, is the chunk or the block in the places of partial results. Gives
/// the bytes of dynamic shared memory.
int WriteRows(Writer& out, const GridPhase& phase, const RowSchedule& schedule,
              const Expr& partial_axis);

void WriteTiles(Writer& out, const GridPhase& phase, const TileSchedule& schedule);

/// `epilogue` reads LocalSum. `partial_axis`, if defined, is the chunk in the places that it
/// stores.
void WriteGemm(Writer& out, const Gemm& product, const GemmTiling& schedule,
               const ThreadLoops& epilogue, const Expr& partial_axis);

}  // namespace cinn::backend::cuda
