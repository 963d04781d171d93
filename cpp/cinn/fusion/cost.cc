#include "cinn/fusion/cost.h"

#include "cinn/kernel/contraction.h"
#include "cinn/kernel/work.h"

namespace cinn::fusion {
namespace {

/// In nanoseconds. A launch also stands for the time that another kernel takes to compile.
struct Prices {
  double launch;
  double byte;
  double operation;
};

// Round figures for a few vector cores on memory of 20 GB/s, and for a GPU on memory of 2.5 TB/s.
constexpr Prices kCpu{2000, 0.05, 0.015};
constexpr Prices kGpu{2000, 0.0004, 0.00005};

}  // namespace

double EstimateTime(const Group& group, const Target& target, kernel::Limits limits) {
  const Prices& prices = target.arch == Target::Arch::NVGPU ? kGpu : kCpu;
  double time = 0;
  for (const kernel::Kernel& part : Lower(group.ops, group.outputs, limits)) {
    if (limits == kernel::Limits::kFusion) ExpectTiledContraction(part);
    const kernel::Totals totals = EstimateTotals(part);
    time += prices.launch + prices.byte * (totals.bytes_read + totals.bytes_written) +
            prices.operation * totals.work;
  }
  return time;
}

}  // namespace cinn::fusion
