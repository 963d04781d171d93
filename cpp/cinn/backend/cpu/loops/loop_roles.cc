#include "cinn/backend/cpu/loops/loop_roles.h"

#include <algorithm>
#include <cmath>

namespace cinn::backend::cpu {
namespace {

using runtime::Plan;

/// A loop that is known to be shorter leaves threads and lanes to the loops in it.
constexpr int64_t kFewestIterations = 8;
/// Asking the runtime takes about 0.1 us, and threads need 10 us of work.
constexpr double kFewestNanoseconds = 2000;

// Round figures, which only say whether a loop is worth timing.
constexpr double kWhileIterations = 32;
constexpr double kScalarWorkInANanosecond = 4;
constexpr double kVectorWorkInANanosecond = 30;

double NanosecondsIn(const Plan& plan, const OutermostLoop& nest, size_t position) {
  double time = 1;
  for (size_t at = position + 1; at <= position + LoopAt(plan, position).length; ++at) {
    const Plan::Step& step = plan.steps[at];
    if (const auto* loop = std::get_if<Plan::Loop>(&step)) {
      time += NanosecondsIn(plan, nest, at) *
              (loop->counter ? std::max(Estimate(CountOf(plan, *loop)), 0.0) : kWhileIterations);
      at += loop->length;
    } else if (const auto* launch = std::get_if<Plan::Launch>(&step)) {
      time += kFewestNanoseconds / 32 + Estimate(launch->work) / kVectorWorkInANanosecond;
    } else if (const auto* inlined = std::get_if<Plan::Inlined>(&step)) {
      const InlinedKernel& kernel = nest.kernels.at(at);
      time += Estimate(kernel.work) /
              (kernel.is_unrolled ? kScalarWorkInANanosecond : kVectorWorkInANanosecond);
      at += inlined->length;
    }
  }
  return std::max(time, 1.0);
}

/// Whether one of `loops` lies within the one at `position`.
bool Holds(const Plan& plan, size_t position, const auto& loops) {
  const auto inner = loops.upper_bound(position);
  return inner != loops.end() && inner->first <= position + LoopAt(plan, position).length;
}

runtime::Independence Describe(const Plan& plan, size_t position, const IndependentLoop& loop) {
  runtime::Independence independence{.own = loop.own, .reductions = loop.reductions};
  std::ranges::copy_if(loop.outer_buffers, std::back_inserter(independence.shared),
                       [&](int buffer) { return !loop.reductions.contains(buffer); });
  independence.has_launches = std::ranges::any_of(StepsIn(plan, position), [](const auto& step) {
    return std::holds_alternative<Plan::Launch>(step);
  });
  return independence;
}

}  // namespace

std::string LoopRoles::str(const Plan& plan) const {
  const auto counter = [&](size_t at) {
    return plan.symbols[LoopAt(plan, at).counter.value_or(0)];
  };
  std::string lines;
  for (const auto& [position, loop] : shared)
    lines += Str("\nthreads share the iterations of ", counter(position));
  for (const auto& [position, loop] : in_lanes)
    lines += Str("\n", loop.lanes, " lanes take the iterations of ", counter(position));
  return lines;
}

// Threads go to the outermost loops, and lanes to the innermost.
LoopRoles ChooseRoles(const Plan& plan, const OutermostLoop& nest, const Processor& processor) {
  LoopRoles roles;
  const auto count_of = [&](size_t at) { return AtWorst(CountOf(plan, LoopAt(plan, at))); };
  size_t end = 0;  // Of the last loop that has threads.
  for (const auto& [position, loop] : nest.independent) {
    const double fewest = std::ceil(kFewestNanoseconds / NanosecondsIn(plan, nest, position));
    if (position < end || count_of(position) < std::max<double>(fewest, kFewestIterations))
      continue;
    roles.shared[position].fewest_iterations = std::max(static_cast<int64_t>(fewest), int64_t{2});
    end = position + LoopAt(plan, position).length + 1;
  }
  // Two registers of 64-bit values, so that one hides the latency of the other.
  const int lanes = processor.vector_bytes / 4;
  for (auto loop = nest.independent.rbegin(); loop != nest.independent.rend(); ++loop) {
    const size_t position = loop->first;
    if (count_of(position) < kFewestIterations || Holds(plan, position, roles.in_lanes) ||
        Holds(plan, position, roles.shared))
      continue;
    if (std::optional<LaneLoop> in_lanes = AsLaneLoop(plan, nest, position, lanes))
      roles.in_lanes.emplace(position, std::move(*in_lanes));
  }
  for (auto& [position, shared] : roles.shared) {
    runtime::Independence independence = Describe(plan, position, nest.independent.at(position));
    if (roles.in_lanes.contains(position)) independence.grain = lanes;
    shared.independence = std::make_shared<runtime::Independence>(std::move(independence));
  }
  return roles;
}

}  // namespace cinn::backend::cpu
