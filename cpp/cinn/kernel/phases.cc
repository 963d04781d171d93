// Groups stages into phases, and a phase's stages into loop nests.
#include <algorithm>
#include <numeric>

#include "cinn/kernel/stages.h"

namespace cinn::kernel {
namespace {

/// The axes that every stage has, less those that one reduces for another to read.
AxisSet OuterAxes(const StagedKernel& kernel, std::span<const int> members) {
  AxisSet outer = ~AxisSet{0};
  for (const int member : members) {
    outer &= kernel.stages[member].axes();
    for (const int read : kernel.stages[member].reads) {
      if (std::ranges::binary_search(members, read)) outer &= ~kernel.stages[read].reduced;
    }
  }
  return outer;
}

/// Each stage joins the first loop nest with its axes that comes after all that it reads.
std::vector<LoopNest> FormLoopNests(const StagedKernel& kernel, std::span<const int> members) {
  std::vector<LoopNest> loop_nests;
  std::unordered_map<int, size_t> loop_nest_of;
  for (const int member : members) {
    const Stage& stage = kernel.stages[member];
    size_t position = 0;
    for (const int read : stage.reads) {
      if (loop_nest_of.contains(read)) position = std::max(position, loop_nest_of[read] + 1);
    }
    while (position < loop_nests.size() && loop_nests[position].axes != stage.axes()) ++position;
    if (position == loop_nests.size()) loop_nests.push_back({stage.axes(), {}});
    loop_nests[position].stages.push_back(member);
    loop_nest_of[member] = position;
  }
  return loop_nests;
}

/// Sets of stages, with no cycle among the sets.
class Clusters {
 public:
  explicit Clusters(const StagedKernel& kernel)
      : kernel_(kernel), cluster_of_(kernel.stages.size()) {
    std::iota(cluster_of_.begin(), cluster_of_.end(), 0);
    for (const int stage : cluster_of_) members_.push_back({stage});
  }

  /// Joins the clusters of two stages, and all that lie on a path between them.
  void TryJoin(int a, int b, const PhaseTest& suits) {
    const std::array ends = {cluster_of_[a], cluster_of_[b]};
    if (ends[0] == ends[1]) return;
    std::vector<bool> joined(members_.size());
    std::vector<int> stages;
    for (const int cluster : InOrder(ends)) {
      const auto is_joined = [&](int other) -> bool { return joined[other]; };
      joined[cluster] = cluster == ends[0] || cluster == ends[1] ||
                        std::ranges::any_of(ReadsOf(cluster), is_joined);
      if (joined[cluster])
        stages.insert(stages.end(), members_[cluster].begin(), members_[cluster].end());
    }
    std::ranges::sort(stages);
    if (!suits(stages, OuterAxes(kernel_, stages))) return;
    for (const int stage : stages) cluster_of_[stage] = ends[0];
    members_[ends[0]] = std::move(stages);
  }

  std::vector<Phase> Phases() const {
    std::vector<Phase> phases;
    for (const int cluster : InOrder(cluster_of_)) {
      phases.push_back(
          {OuterAxes(kernel_, members_[cluster]), FormLoopNests(kernel_, members_[cluster])});
    }
    return phases;
  }

 private:
  std::vector<int> ReadsOf(int cluster) const {
    std::vector<int> reads;
    for (const int member : members_[cluster]) {
      for (const int read : kernel_.stages[member].reads) reads.push_back(cluster_of_[read]);
    }
    return reads;
  }

  /// `roots` and all that they depend on, each after what it reads.
  std::vector<int> InOrder(std::span<const int> roots) const {
    std::vector<int> order;
    std::vector<bool> entered(members_.size());
    std::vector<std::pair<int, bool>> pending;  // A cluster, and whether its reads are done.
    for (size_t i = roots.size(); i-- > 0;) pending.emplace_back(roots[i], false);
    while (!pending.empty()) {
      const auto [cluster, done] = pending.back();
      pending.pop_back();
      if (done) order.push_back(cluster);
      if (entered[cluster]) continue;
      entered[cluster] = true;
      pending.emplace_back(cluster, true);
      for (const int read : ReadsOf(cluster)) pending.emplace_back(read, false);
    }
    return order;
  }

  const StagedKernel& kernel_;
  std::vector<int> cluster_of_;
  std::vector<std::vector<int>> members_;  // Sorted.
};

}  // namespace

void FormPhases(StagedKernel& kernel, const PhaseTest& suits) {
  // Worth joining: a stage and a temporary that it reads, or two stages that could share a loop
  // nest.
  std::vector<std::pair<int, int>> pairs;
  std::unordered_map<AxisSet, int> last_with_axes;
  for (int stage = 0; stage < std::ssize(kernel.stages); ++stage) {
    for (const int read : kernel.stages[stage].reads) pairs.emplace_back(read, stage);
    const auto [last, is_first] = last_with_axes.try_emplace(kernel.stages[stage].axes(), stage);
    if (!is_first) pairs.emplace_back(std::exchange(last->second, stage), stage);
  }
  const auto size = [&](int stage) {
    return kernel.axes.EstimateVolume(kernel.stages[stage].axes());
  };
  std::ranges::stable_sort(pairs, std::greater(), [&](const auto& pair) {
    return std::min(size(pair.first), size(pair.second));
  });

  Clusters clusters(kernel);
  for (const auto& [a, b] : pairs) clusters.TryJoin(a, b, suits);
  kernel.phases = clusters.Phases();
}

}  // namespace cinn::kernel
