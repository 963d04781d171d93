// The grouping passes. Each goes on from the groups that it is given.
#pragma once

namespace cinn::fusion {

class Merger;

/// Leaves each op in a group of its own.
inline void KeepApart(Merger& /*merger*/) {}

/// Makes every merge that saves time, whatever the kinds and sizes of the groups.
void Stitch(Merger& merger);

}  // namespace cinn::fusion
