// The global seed.
#include "bindings/convert.h"
#include "bindings/submodules.h"
#include "cinn/runtime/random.h"

namespace cinn::python {

void BindRuntime(py::module_& module) {
  module.def("seed", runtime::Seed);
  module.def("clear_seed", runtime::ClearSeed);
}

}  // namespace cinn::python
