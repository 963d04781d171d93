#include "cinn/compiler/report/profile.h"

#include <algorithm>

#include "cinn/ir/symbol.h"
#include "cinn/runtime/random.h"
#include "cinn/runtime/stopwatch.h"

namespace cinn::compiler {
namespace {

using runtime::Plan;

/// A copy with a mark before the first kernel and after each, so that ordinary calls pay nothing.
Plan WithMarks(const Plan& plan, const std::vector<KernelReport>& kernels) {
  Plan timed = plan;
  timed.stopwatch = std::make_shared<runtime::Stopwatch>();
  timed.loaded = runtime::cuda::NothingLoaded();
  timed.steps = {Plan::Mark{}};
  size_t step = 0;
  for (const KernelReport& kernel : kernels) {
    while (step < kernel.end_step) timed.steps.push_back(plan.steps[step++]);
    timed.steps.emplace_back(Plan::Mark{});
  }
  while (step < plan.steps.size()) timed.steps.push_back(plan.steps[step++]);
  return timed;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

std::string SizesStr(const std::vector<ir::Expr>& symbols, const std::vector<int64_t>& values) {
  std::vector<std::string> sizes;
  for (size_t i = 0; i < symbols.size() && symbols[i] != runtime::RandomKeySymbol(); ++i) {
    if (!IsRunTimeSymbol(symbols[i])) sizes.push_back(Str(symbols[i], " = ", values[i]));
  }
  return Join(sizes);
}

}  // namespace

Report Profile(const Executable& executable, int64_t runs,
               const std::function<void(const Executable&)>& call) {
  if (runs < 1) throw ValueError("profile: expected 1 run or more, got ", runs);
  Report report = executable.Explain();
  const Executable timed(WithMarks(executable.plan(), report.kernels), {}, nullptr);
  const Plan& plan = timed.plan();
  std::vector<std::vector<double>> times(report.kernels.size());
  for (int64_t run = 0; run < runs; ++run) {
    call(timed);
    const std::vector<double> laps = plan.stopwatch->TakeLaps();
    for (size_t i = 0; i < times.size(); ++i) times[i].push_back(laps.at(i));
  }

  const std::vector<int64_t>& sizes = plan.stopwatch->symbols();
  for (size_t i = 0; i < times.size(); ++i) {
    KernelReport& kernel = report.kernels[i];
    kernel.seconds = Median(std::move(times[i]));
    kernel.bytes_moved = Evaluate(kernel.bytes_moved, plan.symbols, sizes);
  }
  report.temporary_bytes = Evaluate(report.temporary_bytes, plan.symbols, sizes);
  report.runs = runs;
  report.sizes = SizesStr(plan.symbols, sizes);
  return report;
}

}  // namespace cinn::compiler
