#include "cinn/fusion/cost.h"

#include "cinn/kernel/work.h"

namespace cinn::fusion {
namespace {

// Round figures for a few vector cores on memory of 20 GB/s. A launch also stands for the time
// that another kernel takes to compile.
constexpr double kPerLaunch = 2000;
constexpr double kPerByte = 0.05;
constexpr double kPerOperation = 0.015;

}  // namespace

double EstimateTime(const Group& group, kernel::Limits limits) {
  const kernel::Totals totals = EstimateTotals(Lower(group.ops, group.outputs, limits));
  return kPerLaunch + kPerByte * (totals.bytes_read + totals.bytes_written) +
         kPerOperation * totals.work;
}

}  // namespace cinn::fusion
