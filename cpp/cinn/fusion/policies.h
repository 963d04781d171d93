// The grouping passes. Each goes on from the groups that it is given.
#pragma once

namespace cinn::fusion {

class Merger;

/// Leaves each op in a group of its own.
inline void KeepApart(Merger& /*merger*/) {}

/// CINN's OpFusionPass: a producer joins the group that holds all its readers.
void FuseOps(Merger& merger);

/// CINN's FusionMergePass: groups of one size merge, and elementwise ones are recomputed.
void MergeGroups(Merger& merger);

/// Makes every merge that saves time, whatever the kinds and sizes of the groups.
void Stitch(Merger& merger);

}  // namespace cinn::fusion
