// The global seed, and the number of threads.
#include "bindings/convert.h"
#include "bindings/submodules.h"
#include "cinn/runtime/random.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::python {

void BindRuntime(py::module_& module) {
  module.def("seed", runtime::Seed);
  module.def("clear_seed", runtime::ClearSeed);
  module.attr("MOST_THREADS") = runtime::kMaxThreads;
  module.def("num_threads", runtime::NumThreads);
  module.def(
      "set_num_threads",
      [](py::handle count) { runtime::SetNumThreads(Argument<int64_t>("set_num_threads", count)); },
      py::arg("count"), "Sets how many threads a call may use. It may exceed the number of cores.");
}

}  // namespace cinn::python
