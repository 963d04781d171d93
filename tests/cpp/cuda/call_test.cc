// What a plan does on a GPU: its arguments, steps, devices and errors.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "cinn/frontend/net_builder.h"
#include "gpu.h"

namespace cinn::testing {
namespace {

using runtime::cuda::Device;
using runtime::cuda::Driver;

TEST(GpuCall, RunsAtAnySizeFromTheHostOrTheDevice) {
  const Plan plan = Increments(3);
  for (const int64_t size : {5, 0, 1, 100}) {
    for (const Tensor& input : {OnHost(Ramp(size)), OnGpu(Ramp(size))}) {
      const Tensor result = Call(plan, input);
      EXPECT_EQ(result.device(), 0);
      EXPECT_EQ(Read(result), Ramp(size, 3));
    }
  }
}

TEST(GpuCall, WritesToAnOutOnTheHostOrTheDevice) {
  for (const Tensor& out : {OnHost(Ramp(40)), OnGpu(Ramp(40))}) {
    CallInto(Increments(2), OnGpu(Ramp(40, 7)), out);
    EXPECT_EQ(Read(out), Ramp(40, 9));
  }
}

TEST(GpuCall, GivesKernelsAlignedPointers) {
  const Tensor input = OnGpu(Ramp(6));
  const Tensor out = OnGpu(Floats(6, -1));
  CallInto(PlanOf(1, 1, 0, {LaunchOf("misalignment", {0, 1})}), Slice(input, 1, 3),
           Slice(out, 2, 3));
  EXPECT_EQ(Read(out), (Floats{-1, -1, 1, 2, 3, -1}));
}

TEST(GpuCall, AnOutMayOverlapAnInput) {
  const Plan plan = PlanOf(1, 1, 0, {LaunchOf("add_reversed", {0, 0, 1})});
  for (const int64_t shift : {0, 4}) {
    const Tensor memory = OnGpu(Ramp(104));
    CallInto(plan, Slice(memory, 0, 100), Slice(memory, shift, 100));
    EXPECT_EQ(Read(Slice(memory, shift, 100)), Floats(100, 99));
  }
}

TEST(GpuCall, CopiesBetweenBuffers) {
  const Plan plan =
      PlanOf(1, 3, 0, {LaunchOf("increment", {0, 1}), Plan::Copy{1, 2}, Plan::Copy{0, 3}});
  const std::vector<Tensor> results = runtime::Run(plan, std::vector{OnGpu(Ramp(9))});
  EXPECT_EQ(Read(results[1]), Ramp(9, 1));
  EXPECT_EQ(Read(results[2]), Ramp(9));
}

TEST(GpuCall, CallsAPackedFuncWithHostTensorsInTheCallersContext) {
  const PackedFunc add_ten = PackedFunc::Typed([](const Tensor& x) {
    CUcontext context = nullptr;
    DRIVER(cuCtxGetCurrent, &context);
    EXPECT_EQ(context, nullptr);
    for (float& value : x.values<float>()) value += 10;
    return x;
  });
  const Plan plan = PlanOf(1, 1, 2,
                           {LaunchOf("increment", {0, 2}), Plan::PackedCall{"f", add_ten, {2}, {3}},
                            LaunchOf("increment", {3, 1})});
  const OwnStream stream;
  EXPECT_EQ(Read(Call(plan, OnGpu(Ramp(50)), stream)), Ramp(50, 12));
}

TEST(GpuCall, ABadIndexIsAnIndexErrorAndStopsWhatFollows) {
  Plan::GpuLaunch gather = LaunchOf("gather", {0, 2});
  gather.checks_indices = true;
  int calls = 0;
  const PackedFunc count = PackedFunc::Typed([&](const Tensor& x) { return ++calls, x; });
  for (const Plan::Step& last :
       std::vector<Plan::Step>{Plan::Copy{2, 1}, Plan::PackedCall{"f", count, {2}, {1}}}) {
    const Plan plan = PlanOf(1, 1, 1, {gather, last});
    ExpectError(ErrorKind::kIndex, "gather: expected an index in [-3, 3), got -7",
                [&] { Call(plan, OnGpu({0, -7, 1})); });
    EXPECT_EQ(calls, 0);
    EXPECT_EQ(Read(Call(plan, OnGpu({2, 0, 1}))), (Floats{1, 2, 0}));
  }
}

TEST(GpuCall, AllowsMuchSharedMemoryAlsoAfterAPlanThatNeedsLess) {
  const auto with = [](int shared_bytes) {
    Plan::GpuLaunch launch = LaunchOf("through_shared", {0, 1});
    launch.shared_bytes = shared_bytes;
    return PlanOf(1, 1, 0, {launch});
  };
  const Plan more = with(96 << 10);
  const Plan less = with(90 << 10);
  Floats reversed = Ramp(32);
  std::ranges::reverse(reversed);
  for (const Plan* plan : {&more, &less, &more}) {
    EXPECT_EQ(Read(Call(*plan, OnGpu(Ramp(32)))), reversed);
  }
}

TEST(GpuCall, RunsWhereItsArgumentsAreAndUploadsAConstantOnceForEach) {
  Plan plan = PlanOf(1, 1, 1, {LaunchOf("add_reversed", {2, 0, 1})});
  plan.buffers[2].constant = OnHost({10, 20, 30});
  const std::vector inputs = {OnHost({1, 2, 3}).To(1), OnGpu({1, 2, 3})};
  const Spy<&Driver::MemcpyHtoDAsync> uploads;
  for (int call = 0; call < 6; ++call) {
    const Tensor result = Call(plan, inputs[call % 2]);
    EXPECT_EQ(result.device(), inputs[call % 2].device());
    EXPECT_EQ(Read(result), (Floats{31, 22, 13}));
  }
  EXPECT_EQ(uploads.calls(), 2);
}

TEST(GpuCall, FollowsTheCurrentContextAndLeavesItAsItWas) {
  const Plan plan = Increments(1);
  const runtime::cuda::ContextScope scope(Device::Get(1));
  EXPECT_EQ(Call(plan, OnHost({1})).device(), 1);
  EXPECT_EQ(Call(plan, OnGpu({1})).device(), 0);
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent, &context);
  EXPECT_EQ(context, Device::Get(1).context());
}

TEST(GpuCall, ASteadyCallNeitherAllocatesNorWaits) {
  const Plan plan = Increments(2);
  const Tensor input = OnGpu(Ramp(8));
  Call(plan, input);
  const Spy<&Driver::LaunchKernel> launches;
  const Spy<&Driver::MemAlloc> allocations;
  const Spy<&Driver::EventRecord> events;
  const Spy<&Driver::StreamWaitEvent> barriers;
  const Spy<&Driver::StreamSynchronize> waits;
  for (int call = 0; call < 3; ++call) Call(plan, input);
  EXPECT_EQ(launches.calls(), 6);
  EXPECT_EQ(allocations.calls() + events.calls() + barriers.calls() + waits.calls(), 0);
}

TEST(GpuErrors, AConstantMustBeOnTheHost) {
  frontend::NetBuilder builder("constant");
  const Tensor array = OnGpu({1, 2});
  ExpectError(ErrorKind::kValue, "on GPU 0",
              [&] { builder.Op("assign_value", {}, {frontend::attr::kValues(array)}); });
}

TEST(GpuErrors, NameTheArrayThatIsInTheWrongPlace) {
  const Tensor array = OnGpu({1});
  const Tensor other = array.To(1);
  EXPECT_EQ(Read(other), Floats{1});
  ExpectError(ErrorKind::kValue, R"(out for "b1" is on GPU 1, and input "b0" is on GPU 0)",
              [&] { CallInto(Increments(1), array, other); });
  Plan for_cpu = PlanOf(1, 1, 0, {Plan::Copy{0, 1}});
  for_cpu.on_gpu = false;
  ExpectError(ErrorKind::kValue, R"(input "b0" is on GPU 0, and the program was compiled for the)",
              [&] { Call(for_cpu, array); });
  ExpectError(ErrorKind::kValue, "copy it to the host", [&] { array.At(0); });
  ExpectError(ErrorKind::kValue, "copy it to the host", [&] { array.values<float>(); });
  ExpectError(ErrorKind::kValue, "from GPU 1 to GPU 0", [&] { array.CopyFrom(other); });
  ExpectError(ErrorKind::kValue, "expected a GPU from 0 to 1, got 2", [&] { array.To(2); });
}

TEST(GpuErrors, CodeForAnotherArchitecture) {
  const Plan plan = PlanOf(1, 1, 0, {LaunchOf("increment", {0, 1}, {.features = {"sm_80"}})});
  ExpectError(ErrorKind::kDevice, "compiled for sm_80, and GPU 0 is sm_90",
              [&] { Call(plan, OnGpu({1})); });
}

TEST(GpuErrors, TooManyBlocks) {
  Plan::GpuLaunch launch = LaunchOf("increment", {0, 1});
  launch.blocks = Size() * (1 << 30);
  ExpectError(ErrorKind::kValue, "needs 4294967296 blocks, where n = 4",
              [&] { Call(PlanOf(1, 1, 0, {launch}), OnGpu(Ramp(4))); });
}

TEST(GpuErrors, AForkedChildIsRefusedAndCanDropWhatItInherited) {
  Plan plan = Increments(1);
  Tensor result = Call(plan, OnGpu({1}));
  const pid_t child = fork();
  if (child == 0) {
    ExpectError(ErrorKind::kDevice, "spawn", [&] { Call(plan, result); });
    EXPECT_FALSE(common::IsCompiledWithCuda());
    plan = {};
    result = {};
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(common::IsCompiledWithCuda());
  EXPECT_EQ(Read(result), Floats{2});
}

}  // namespace
}  // namespace cinn::testing
