// The global seed, the number of threads, and what the process keeps on GPUs.
#include "bindings/arrays/loans.h"
#include "bindings/call/gpu_call.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "bindings/submodules.h"
#include "cinn/compiler/executable.h"
#include "cinn/runtime/cuda/late_failure.h"
#include "cinn/runtime/random.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::python {
namespace {

void EmptyCache() {
  const std::vector<runtime::cuda::Device*> devices = runtime::cuda::Device::InUse();
  if (devices.empty()) return;
  const auto release = [&] {
    for (const auto* device : devices) runtime::cuda::ReleaseUnused(device->ordinal());
  };
  RunWithoutGil(release);
  // That wait has ended loans, and an array that comes back may be a view of cinn's own memory.
  ReturnAllDoneLoans();
  RunWithoutGil(release);
}

void CheckIndices() { RunWithoutGil(runtime::cuda::AwaitLateFailures); }

py::tuple CallReportingLate(const Executable& executable, const py::tuple& inputs,
                            const py::tuple& out) {
  const runtime::Plan& plan = executable.plan();
  if (!plan.on_gpu || inputs.size() != plan.input_count ||
      (!out.empty() && out.size() != plan.output_count)) {
    throw ValueError("expected a program for a GPU, an array for each of its inputs, and one for ",
                     "each of its results or for none");
  }
  // The last call has no later one to report for it.
  if (static bool reports_at_exit = false; !std::exchange(reports_at_exit, true)) {
    py::module_::import("atexit").attr("register")(
        py::cpp_function(CheckIndices, py::name("check_indices")));
  }
  return RunOnGpu(plan, inputs, out, {}, true);
}

}  // namespace

void BindRuntime(py::module_& module) {
  module.def("seed", runtime::Seed);
  module.def("clear_seed", runtime::ClearSeed);
  module.attr("MOST_THREADS") = runtime::kMaxThreads;
  module.def("num_threads", runtime::NumThreads);
  module.def(
      "set_num_threads",
      [](py::handle count) { runtime::SetNumThreads(Argument<int64_t>("set_num_threads", count)); },
      py::arg("count"), "Sets how many threads a call may use. It may exceed the number of cores.");
  module.def("empty_cache", EmptyCache);
  module.def("check_indices", CheckIndices);
  module.def("call_reporting_late", CallReportingLate);
}

}  // namespace cinn::python
