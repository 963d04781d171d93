// Architectures, and what NVRTC is asked for and reports.
#include <cuda_occupancy.h>

#include "../on_threads.h"
#include "gpu.h"

namespace cinn::testing {
namespace {

using backend::cuda::Architecture;
using backend::cuda::ChosenArchitecture;

Architecture Named(const std::string& name) { return ChosenArchitecture({.features = {name}}); }

TEST(Architectures, ComeFromTheTargetOrElseTheDevice) {
  EXPECT_EQ(ChosenArchitecture({.features = {"other", "sm_86"}}).number, 86);
  EXPECT_EQ(ChosenArchitecture({}).number, runtime::cuda::Device::Get(0).capability());
  EXPECT_EQ(common::DefaultTarget(), common::DefaultNVGPUTarget());
  for (const char* name : {"sm_75", "sm_91", "sm_"}) {
    ExpectError(ErrorKind::kValue, "sm_80 or later (sm_80, sm_86", [&] { Named(name); });
  }
}

TEST(Architectures, HaveTheSharedMemoryOfNvidiasOccupancyCalculator) {
  for (const int number : {80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}) {
    cudaOccDeviceProp device;
    device.computeMajor = number / 10;
    device.computeMinor = number % 10;
    const auto fits = [&](size_t bytes) {
      return cudaOccAlignUpShmemSizeVoltaPlus(&bytes, &device) == CUDA_OCC_SUCCESS;
    };
    const size_t with_reserve = Named(Str("sm_", number)).shared_bytes + 1024;
    EXPECT_TRUE(fits(with_reserve) && !fits(with_reserve + 1)) << number;
  }
}

TEST(Nvrtc, ReportsTheSpillsOfAFunctionThatIsNotInlined) {
  const std::string source = R"(
__device__ __noinline__ void Reverse(volatile float* data) {
  float held[100];
#pragma unroll
  for (int i = 0; i < 100; ++i) held[i] = data[i];
#pragma unroll
  for (int i = 0; i < 100; ++i) data[i] = held[99 - i];
}
extern "C" __global__ void __launch_bounds__(1024) tight(float* data) { Reverse(data); }
extern "C" __global__ void __launch_bounds__(32) roomy(float* data) { Reverse(data); }
)";
  const auto resources = CompileModule(source, Named("sm_90")).resources;
  ASSERT_EQ(resources.size(), 2);
  EXPECT_LE(resources.at("tight").registers, 64);
  EXPECT_GE(resources.at("tight").spilled_bytes, (100 - 64) * 4);
  EXPECT_GT(resources.at("roomy").registers, 100);
  EXPECT_EQ(resources.at("roomy").spilled_bytes, 0);
}

TEST(Nvrtc, CompilesOnManyThreadsAndSharesALiveModule) {
  std::vector<backend::cuda::MachineCode> codes(3);
  const std::vector<std::string> names = {"sm_80", "sm_100", "sm_121"};
  OnThreads(3, [&](int i) { codes[i] = CompileModule(kKernels, Named(names[i])); });
  for (int i = 0; i < 3; ++i) {
    EXPECT_GT(codes[i].resources.at("increment").registers, 0);
    EXPECT_EQ(CompileModule(kKernels, Named(names[i])).module, codes[i].module);
    EXPECT_NE(codes[i].module, codes[(i + 1) % 3].module);
  }
}

TEST(Nvrtc, ABadSourceIsOurFaultAndShowsTheLog) {
  ExpectError(ErrorKind::kInternal, "\"nowhere\" is undefined",
              [] { CompileModule("__global__ void f() { nowhere(); }", Named("sm_90")); });
}

}  // namespace
}  // namespace cinn::testing
