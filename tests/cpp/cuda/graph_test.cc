// CUDA graphs: those that a plan makes of its launches, and those that a caller captures.
#include <map>

#include "gpu.h"

namespace cinn::testing {
namespace {

using runtime::cuda::Driver;
using runtime::cuda::Result;

constexpr int kLaunches = 8;

/// Calls `plan` until it has chosen a way, on a device that takes `graph_seconds` for a graph and a
/// minute for launches one by one.
void Settle(const Plan& plan, float graph_seconds) {
  static std::map<CUevent, int> graphs_before;
  static const Spy<&Driver::GraphLaunch>* graphs = nullptr;
  static float seconds = 0;
  const Spy<&Driver::GraphLaunch> graph_launches;
  graphs = &graph_launches;
  seconds = graph_seconds;
  const Spy<&Driver::EventRecord> records([](CUevent event, Stream stream) {
    graphs_before[event] = graphs->calls();
    return Spy<&Driver::EventRecord>::real(event, stream);
  });
  const Spy<&Driver::EventElapsedTime> clock([](float* ms, CUevent start, CUevent end) -> Result {
    *ms = 1000 * (graphs_before[start] == graphs_before[end] ? 60 : seconds);
    return CUDA_SUCCESS;
  });
  for (int call = 0; call < 20; ++call) {
    ASSERT_EQ(Read(Call(plan, OnGpu(Ramp(40, call)))), Ramp(40, call + kLaunches));
  }
  EXPECT_GT(clock.calls(), 0);
}

TEST(OwnGraphs, AFasterOneIsKeptAndFollowsThePointers) {
  const Plan plan = Increments(kLaunches);
  Settle(plan, 30);
  const std::vector inputs = {OnGpu(Ramp(40)), OnGpu(Ramp(40, 100)), OnGpu(Ramp(40, 200))};
  const Spy<&Driver::GraphLaunch> graphs;
  const Spy<&Driver::LaunchKernel> launches;
  std::vector<Tensor> results;
  for (const Tensor& input : inputs) results.push_back(Call(plan, input));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(Read(results[i]), Ramp(40, 100 * i + kLaunches));
  EXPECT_EQ(graphs.calls(), 3);
  EXPECT_EQ(launches.calls(), 0);

  const Spy<&Driver::GraphExecKernelNodeSetParams> updates;
  CallInto(plan, inputs[2], results[2]);
  EXPECT_EQ(updates.calls(), 0);
}

TEST(OwnGraphs, ASlowerOneIsDropped) {
  const Plan plan = Increments(kLaunches);
  Settle(plan, 120);
  const Spy<&Driver::LaunchKernel> launches;
  EXPECT_EQ(Read(Call(plan, OnGpu(Ramp(40)))), Ramp(40, kLaunches));
  EXPECT_EQ(launches.calls(), kLaunches);
}

TEST(OwnGraphs, OtherSizesGoOneByOne) {
  const Plan plan = Increments(kLaunches);
  Settle(plan, 30);
  const Spy<&Driver::GraphLaunch> graphs;
  for (const int64_t size : {100, 100, 0, 40, 3}) {
    EXPECT_EQ(Read(Call(plan, OnGpu(Ramp(size)))), Ramp(size, kLaunches));
  }
  EXPECT_EQ(graphs.calls(), 1);
}

/// Captures what `work` queues on `stream`.
CUgraphExec Capture(Stream stream, const std::function<void()>& work) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  DRIVER(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  work();
  DRIVER(cuStreamEndCapture, stream, &graph);
  DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0);
  DRIVER(cuGraphDestroy, graph);
  return executable;
}

TEST(CallersGraphs, KeepTheMemoryCodeAndConstantsOfAFirstCall) {
  const runtime::cuda::ContextScope scope(runtime::cuda::Device::Get(0));
  const OwnStream stream;
  const Tensor input = OnGpu({1, 2, 3});
  Tensor result;
  CUgraphExec graph = Capture(stream, [&] {
    Plan plan =
        PlanOf(1, 1, 2, {LaunchOf("increment", {0, 2}), LaunchOf("add_reversed", {3, 2, 1})});
    plan.buffers[3].constant = OnHost({10, 20, 30});
    result = Call(plan, input, stream);
  });
  runtime::cuda::ReleaseUnused(0);
  for (const float first : {1, 5}) {
    input.CopyFrom(OnHost(Ramp(3, first)), stream);
    DRIVER(cuGraphLaunch, graph, stream);
    EXPECT_EQ(Read(result), (Floats{31 + first, 22 + first, 13 + first}));
  }
  DRIVER(cuGraphExecDestroy, graph);
}

TEST(CallersGraphs, WhatNeedsTheHostIsRefusedAndTheCaptureGoesOn) {
  const runtime::cuda::ContextScope scope(runtime::cuda::Device::Get(0));
  const OwnStream stream;
  const Plan plan = Increments(kLaunches);
  Settle(plan, 30);
  Plan::GpuLaunch gather = LaunchOf("gather", {0, 1});
  gather.checks_indices = true;
  const Tensor input = OnGpu(Ramp(40));
  Tensor result;
  CUgraphExec graph = Capture(stream, [&] {
    const auto expect_refusal = [&](std::string_view words, const Plan& tried, const Tensor& x) {
      ExpectError(ErrorKind::kValue, words, [&] { Call(tried, x, stream); });
    };
    expect_refusal("checks indices while the stream is captured", PlanOf(1, 1, 0, {gather}), input);
    expect_refusal("call_packed", PlanOf(1, 1, 0, {Plan::PackedCall{}}), input);
    expect_refusal("on the host", plan, OnHost({1}));
    ExpectError(ErrorKind::kValue, "to or from the host", [&] { Read(input, stream); });
    result = Call(plan, Call(plan, input, stream), stream);
    EXPECT_FALSE(runtime::cuda::Milestone(0, stream).done());
  });
  DRIVER(cuGraphLaunch, graph, stream);
  EXPECT_EQ(Read(result), Ramp(40, 2 * kLaunches));
  DRIVER(cuGraphExecDestroy, graph);
}

}  // namespace
}  // namespace cinn::testing
