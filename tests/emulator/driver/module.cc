#include "driver/module.h"

#include <memory>
#include <utility>

#include "driver/memory.h"
#include "executor/block.h"
#include "executor/grid.h"
#include "executor/host_code.h"
#include "image.h"

namespace emulator {
namespace {

constexpr int kSharedBytesWithoutAsking = 48 * 1024;
/// From sm_90 on, a cubin counts the driver's own shared memory as the function's.
constexpr int kReservedSharedBytes = 1024;
/// For a launch of so many threads, optimising saves more time than it takes.
constexpr int64_t kThreadsWorthOptimising = 100'000;

}  // namespace
}  // namespace emulator

struct CUmod_st : emulator::Object {
  int architecture = 0;
  std::string cubin;
  std::string source;
  std::unique_ptr<emulator::HostCode> code;
  bool optimised = false;
  std::map<std::string, CUfunction> functions;
};

struct CUfunc_st : emulator::Object {
  CUmodule module = nullptr;
  std::string name;
  int static_shared_bytes = 0;
  int max_dynamic_shared_bytes = 0;
};

namespace emulator {
namespace {

void Run(const CUfunc_st& function, const Grid& grid, std::vector<unsigned long long> arguments) {
  CUmod_st& module = *function.module;
  Require(!module.destroyed, CUDA_ERROR_LAUNCH_FAILED, function.name,
          " was unloaded before its launch had finished");
  if (!module.optimised && int64_t{grid.blocks} * grid.threads >= kThreadsWorthOptimising) {
    module.code = std::make_unique<HostCode>(module.source, true);
    module.optimised = true;
  }
  const Entry& entry = *module.code->Find(function.name);
  std::string fault;
  try {
    std::vector<Region> regions;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!entry.parameters[i].pointer || arguments[i] == 0) continue;
      const auto [context, allocation, offset] = Locate(arguments[i], 0);
      Require(context == function.context, CUDA_ERROR_ILLEGAL_ADDRESS, "argument ", i,
              " is in the memory of another device");
      arguments[i] = reinterpret_cast<uintptr_t>(allocation.data() + offset);
      regions.push_back({allocation.subspan(offset), entry.parameters[i].writable,
                         Str("the device memory at argument ", i)});
    }
    regions.push_back({module.code->image(), false, "the module's constants"});
    fault = RunGrid(entry, grid, arguments, regions);
  } catch (const Failure& failure) {
    fault = failure.what();
  }
  ++Value("kernels_run");
  Require(fault.empty(), CUDA_ERROR_LAUNCH_FAILED, function.name, "<<<", grid.blocks, ", ",
          grid.threads, ">>>: ", fault, " (source: ", module.code->source_path(), ")");
}

}  // namespace

int SharedBytesLimit() {
  const int architecture = Value("architecture");
  if (architecture == 80 || architecture == 87) return 163 * 1024;
  return architecture >= 90 && architecture < 120 ? kMaxSharedBytes : 99 * 1024;
}

Action PrepareLaunch(const CUDA_KERNEL_NODE_PARAMS& launch) {
  const CUfunc_st& function = Live(launch.func);
  const Entry& entry = *Live(function.module).code->Find(function.name);
  Require(function.context == &CurrentContext(), CUDA_ERROR_INVALID_HANDLE, function.name,
          " was loaded in another context");
  Require(launch.gridDimY == 1 && launch.gridDimZ == 1 && launch.blockDimY == 1 &&
              launch.blockDimZ == 1 && launch.extra == nullptr,
          CUDA_ERROR_NOT_SUPPORTED, "only one dimension and a list of arguments are emulated");
  const Grid grid{launch.gridDimX, launch.blockDimX, launch.sharedMemBytes};
  Require(grid.blocks >= 1 && grid.blocks <= INT32_MAX, CUDA_ERROR_INVALID_VALUE,
          "a grid cannot have ", grid.blocks, " blocks");
  const unsigned max_threads = std::min(entry.max_threads, kMaxThreads);
  Require(grid.threads >= 1 && grid.threads <= max_threads, CUDA_ERROR_INVALID_VALUE, function.name,
          " takes 1 to ", max_threads, " threads, not ", grid.threads);
  Require(std::cmp_less_equal(grid.shared_bytes, function.max_dynamic_shared_bytes),
          CUDA_ERROR_INVALID_VALUE, function.name, " may have ", function.max_dynamic_shared_bytes,
          " bytes of dynamic shared memory, not ", grid.shared_bytes);
  std::vector<unsigned long long> arguments;
  for (int i = 0; entry.parameters[i].bytes != 0; ++i) {
    std::memcpy(&arguments.emplace_back(), launch.kernelParams[i], entry.parameters[i].bytes);
  }
  return [&function, grid, arguments] { Run(function, grid, arguments); };
}

}  // namespace emulator

using namespace emulator;

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
  return Call([&] {
    const auto* cubin = static_cast<const char*>(image);
    Require(std::strncmp(cubin, ELFMAG, SELFMAG) == 0, CUDA_ERROR_INVALID_IMAGE, "it is no cubin");
    std::string_view rest = cubin + CubinSize(cubin);
    Require(rest.starts_with(kSourceMark), CUDA_ERROR_INVALID_IMAGE,
            "the cubin has no source: load the emulator's libnvrtc.so.13 before any other");
    const int architecture = std::stoi(std::string(rest.substr(kSourceMark.size(), 3)));
    const int device = Value("architecture");
    if (architecture / 10 != device / 10 || architecture > device) {
      throw Refusal(CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_", device, " cannot run sm_", architecture);
    }
    CUmod_st& module = *Create<CUmod_st>(&CurrentContext());
    module.architecture = architecture;
    module.cubin.assign(cubin, CubinSize(cubin));
    module.source = rest.substr(rest.find('\n') + 1);
    module.code = std::make_unique<HostCode>(module.source, false);
    *handle = &module;
    ++Value("module_loads");
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return Call([&] {
    Require(Live(module).context == &CurrentContext(), CUDA_ERROR_INVALID_CONTEXT,
            "the module was loaded in another context");
    module->destroyed = true;
    module->code.reset();
    std::string().swap(module->cubin);
    std::string().swap(module->source);
    ++Value("module_unloads");
  });
}

CUresult cuModuleGetFunction(CUfunction* handle, CUmodule module, const char* name) {
  return Call([&] {
    if (Live(module).code->Find(name) == nullptr) {
      throw Refusal(CUDA_ERROR_NOT_FOUND, "the module has no function ", name);
    }
    CUfunction& function = module->functions[name];
    if (function == nullptr) {
      function = Create<CUfunc_st>(module->context);
      function->module = module;
      function->name = name;
      const int bytes = SectionSize(module->cubin.data(), Str(".nv.shared.", name));
      function->static_shared_bytes =
          std::max(bytes - (module->architecture >= 90 ? kReservedSharedBytes : 0), 0);
      function->max_dynamic_shared_bytes =
          kSharedBytesWithoutAsking - function->static_shared_bytes;
    }
    *handle = function;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return Call([&] {
    Require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_NOT_SUPPORTED,
            "this attribute is not emulated");
    const int limit = SharedBytesLimit() - Live(function).static_shared_bytes;
    Require(value >= 0 && value <= limit, CUDA_ERROR_INVALID_VALUE, function->name, " can have ",
            limit, " bytes of dynamic shared memory, not ", value);
    function->max_dynamic_shared_bytes = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return Call([&] {
    Require(StreamOf(stream).context == &CurrentContext(), CUDA_ERROR_INVALID_HANDLE,
            "the stream belongs to another context");
    Enqueue(StreamOf(stream), PrepareLaunch({function, grid_x, grid_y, grid_z, block_x, block_y,
                                             block_z, shared_bytes, arguments, extra}));
    ++Value("launches");
  });
}
