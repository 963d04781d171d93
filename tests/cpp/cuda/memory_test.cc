// Device memory and code: reuse, order between streams, and release.
#include "../on_threads.h"
#include "gpu.h"

namespace cinn::testing {
namespace {

using runtime::cuda::Driver;
using runtime::cuda::ReleaseUnused;

/// Takes and overwrites enough blocks of that size that all idle ones are among them.
void Scribble(int64_t size, Stream stream) {
  std::vector<Tensor> held;
  for (int i = 0; i < 40; ++i) held.push_back(OnGpu(Floats(size, -1), stream));
}

TEST(GpuStreams, AReaderOnAnotherStreamSeesTheLastWrite) {
  const Plan plan = Increments(1);
  const OwnStream a;
  const OwnStream b;
  Tensor value = OnGpu(Ramp(70));
  for (const Stream stream : std::vector<Stream>{a, b, nullptr, a, CU_STREAM_PER_THREAD, b}) {
    value = Call(plan, value, stream);
  }
  EXPECT_EQ(Read(value, a), Ramp(70, 6));
}

TEST(GpuStreams, AWriterWaitsForReadersOnOtherStreams) {
  const OwnStream a;
  const OwnStream b;
  const Plan plan = Increments(1);
  const Tensor input = OnGpu(Ramp(70), a);
  const Tensor result = Call(plan, input, b);
  input.CopyFrom(OnHost(Floats(70, -1)), a);
  EXPECT_EQ(Read(result, b), Ramp(70, 1));
}

TEST(GpuStreams, AConsumerOutsideWaitsForTheWriteAndKeepsTheMemoryFromReuse) {
  const OwnStream producer;
  const OwnStream consumer;
  const Plan plan = Increments(1);
  Tensor shared = Call(plan, OnGpu(Ramp(70), producer), producer);
  shared.ShareWith(consumer);
  const Tensor result = Call(plan, Slice(shared, 0, 70), consumer);
  shared = {};
  Scribble(70, producer);
  EXPECT_EQ(Read(result, consumer), Ramp(70, 2));
}

TEST(GpuStreams, WorkOnADestroyedStreamKeepsItsMemoryUntilItIsDone) {
  ReleaseUnused(0);
  const Plan plan = Increments(2);
  std::vector<Tensor> results;
  {
    const OwnStream stream;
    std::vector<Tensor> inputs;
    for (int i = 0; i < 20; ++i) inputs.push_back(OnGpu(Ramp(70, i), stream));
    for (const Tensor& input : inputs) results.push_back(Call(plan, input, stream));
  }
  const Spy<&Driver::StreamWaitEvent> barriers;
  Scribble(70, OwnStream());
  EXPECT_GT(barriers.calls(), 0);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(Read(results[i]), Ramp(70, i + 2));
}

TEST(GpuStreams, ACallThatFailsHalfWayKeepsItsMemoryFromOtherStreams) {
  ReleaseUnused(0);
  const OwnStream stream;
  Plan::GpuLaunch too_large = LaunchOf("increment", {0, 1});
  too_large.blocks = Size() * (1 << 30);
  const Plan plan = PlanOf(1, 1, 0, {LaunchOf("increment", {0, 1}), Plan::Copy{0, 1}, too_large});
  const Tensor input = OnGpu(Ramp(70), stream);
  ExpectError(ErrorKind::kValue, "blocks", [&] { Call(plan, input, stream); });
  for (int i = 0; i < 20; ++i) Tensor::On(0, Float(32), {70}, OwnStream());
  std::vector<Tensor> held;
  for (int i = 0; i < 40; ++i) held.push_back(OnGpu(Floats(70, -1)));
  runtime::cuda::Synchronize(0, stream);
  for (const Tensor& tensor : held) EXPECT_EQ(Read(tensor), Floats(70, -1));
}

TEST(GpuStreams, AMilestoneIsDoneOnceItsStreamIs) {
  const OwnStream stream;
  const Tensor result = Call(Increments(1), OnGpu({1}), stream);
  const runtime::cuda::Milestone milestone(0, stream);
  runtime::cuda::Synchronize(0, stream);
  EXPECT_TRUE(milestone.done());
  EXPECT_EQ(Read(Slice(result, 0, 1)), Floats{2});
}

TEST(GpuStreams, ManyThreadsShareAPlanAndAnInput) {
  const Plan plan = Increments(8);
  const Tensor input = OnGpu(Ramp(40));
  OnThreads(4, [&](int thread) {
    const OwnStream own;
    const Stream stream = std::vector<Stream>{nullptr, nullptr, own, CU_STREAM_PER_THREAD}[thread];
    Tensor value = input;
    for (int call = 0; call < 20; ++call) value = Call(plan, value, stream);
    EXPECT_EQ(Read(value), Ramp(40, 160));
  });
}

TEST(GpuMemory, StaysBoundedWhenEveryBlockIsSharedOrEveryStreamIsNew) {
  ReleaseUnused(0);
  const OwnStream consumer;
  const Spy<&Driver::MemAlloc> allocations;
  for (int i = 0; i < 200; ++i) {
    Read(Tensor::On(0, Float(32), {10}), consumer);
    Tensor::On(0, Float(32), {1000}, OwnStream());
  }
  EXPECT_LE(allocations.calls(), 40);
}

TEST(GpuMemory, WhatABorrowerMayStillReadIsReusedOnItsStreamOrFreed) {
  ReleaseUnused(0);
  const OwnStream consumer;
  const Spy<&Driver::MemAlloc> allocations;
  const Spy<&Driver::MemFree> frees;
  for (int i = 0; i < 200; ++i) Tensor::On(0, Float(32), {10}, consumer).ShareWith(consumer);
  EXPECT_EQ(allocations.calls(), 1);
  for (int i = 0; i < 200; ++i) Tensor::On(0, Float(32), {10}).ShareWith(consumer);
  EXPECT_LE(allocations.calls() - frees.calls(), 20);
}

TEST(GpuMemory, ABlockThatCannotBeFreedLeaksNoOther) {
  ReleaseUnused(0);
  for (const int64_t size : {10, 1000, 100'000}) Tensor::On(0, Float(32), {size});
  static bool fails = false;
  fails = true;
  const Spy<&Driver::MemFree> frees([](runtime::cuda::Address address) -> runtime::cuda::Result {
    return std::exchange(fails, false) ? CUDA_ERROR_UNKNOWN : Spy<&Driver::MemFree>::real(address);
  });
  ExpectError(ErrorKind::kDevice, "failed to free memory", [] { ReleaseUnused(0); });
  EXPECT_EQ(frees.calls(), 3);
}

TEST(GpuMemory, GivesIdleBlocksBackBeforeItFails) {
  ReleaseUnused(0);
  Tensor::On(0, Float(32), {10});
  const Spy<&Driver::MemFree> frees;
  ExpectError(ErrorKind::kMemory, "GPU 0 is out of memory: cannot allocate 1125899906842624 bytes",
              [] { Tensor::On(0, UInt(8), {int64_t{1} << 50}); });
  EXPECT_EQ(frees.calls(), 1);
  EXPECT_EQ(Read(OnGpu({1, 2})), (Floats{1, 2}));
}

TEST(GpuMemory, TriesAgainAfterGivingBlocksBack) {
  ReleaseUnused(0);
  static bool is_full = false;
  is_full = true;
  const Spy<&Driver::MemAlloc> allocations([](runtime::cuda::Address* address, size_t bytes) {
    return std::exchange(is_full, false) ? runtime::cuda::kOutOfMemory
                                         : Spy<&Driver::MemAlloc>::real(address, bytes);
  });
  EXPECT_EQ(Read(OnGpu({1, 2})), (Floats{1, 2}));
  EXPECT_EQ(allocations.calls(), 2);
}

TEST(GpuMemory, CopiesBetweenPartsThatOverlap) {
  const Tensor memory = OnGpu(Ramp(5));
  Slice(memory, 1, 4).CopyFrom(Slice(memory, 0, 4));
  EXPECT_EQ(Read(memory), (Floats{0, 0, 1, 2, 3}));
}

TEST(GpuMemory, APlanMayBeDroppedWhileItRuns) {
  const OwnStream stream;
  Plan plan = PlanOf(1, 1, 1, {LaunchOf("add_reversed", {2, 0, 1})});
  plan.buffers[2].constant = OnHost({10, 20, 30});
  auto& launch = std::get<Plan::GpuLaunch>(plan.steps[0]);
  launch.module =
      CompileModule(Str(kKernels, "// Its own."), backend::cuda::ChosenArchitecture({})).module;
  ReleaseUnused(0);
  const Spy<&Driver::ModuleUnload> unloads;
  const Tensor result = Call(plan, OnGpu({1, 2, 3}), stream);
  plan = {};
  Scribble(3, nullptr);
  ReleaseUnused(0);
  EXPECT_EQ(unloads.calls(), 1);
  EXPECT_EQ(Read(result), (Floats{31, 22, 13}));
}

}  // namespace
}  // namespace cinn::testing
