// What the command line, threadpoolctl, ONNX sessions and the tests ask of the machine.
#include "bindings/convert.h"
#include "bindings/nvrtc.h"
#include "bindings/submodules.h"
#include "cinn/backend/cache/disk_cache.h"
#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/backend/cuda/nvrtc/nvrtc_library.h"
#include "cinn/runtime/cuda/device.h"
#include "cinn/runtime/guard_pages.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::python {
namespace {

using backend::DiskCache;

py::tuple DescribeCpu() {
  const backend::cpu::Processor processor = backend::cpu::ChosenProcessor();
  return py::make_tuple(processor.features, 8 * processor.vector_bytes);
}

/// Throws the reason if there is none that can be used.
py::list GpuCapabilities() {
  py::list capabilities;
  for (int i = 0; i < runtime::cuda::DeviceCount(); ++i)
    capabilities.append(runtime::cuda::Device::Get(i).capability());
  PreloadNvrtc();
  backend::cuda::TheNvrtc();
  return capabilities;
}

py::object DescribeCache() {
  const std::optional<DiskCache> cache = DiskCache::Chosen();
  if (!cache) return py::none();
  const auto [entries, bytes] = cache->Measure();
  return py::make_tuple(Steal(PyUnicode_DecodeFSDefault(cache->folder().c_str())), entries, bytes);
}

void ClearCache() {
  if (const std::optional<DiskCache> cache = DiskCache::Chosen()) cache->Clear();
}

/// For tests. Gives the side that was guarded until now.
std::string_view GuardBuffers(std::string_view side) {
  constexpr std::array<std::string_view, 3> kSides = {"", "before", "after"};
  const auto* const found = std::ranges::find(kSides, side);
  if (found == kSides.end()) throw ValueError("expected before or after, got ", Quote(side));
  const std::string_view earlier = kSides[static_cast<size_t>(runtime::CurrentGuard())];
  runtime::SetGuard(static_cast<runtime::Guard>(found - kSides.begin()));
  return earlier;
}

}  // namespace

void BindMachine(py::module_& module) {
  module.def("describe_cpu", DescribeCpu);
  module.def("gpu_capabilities", GpuCapabilities);
  module.def("describe_cache", DescribeCache);
  module.def("clear_cache", ClearCache);
  module.def("guard_buffers", GuardBuffers);
  module.def("limit_threads", runtime::LimitThreads);
}

}  // namespace cinn::python

/// threadpoolctl tells libraries apart by the symbols that they export.
extern "C" [[gnu::visibility("default")]] void cinn_has_thread_pool() {}
