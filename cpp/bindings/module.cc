// The extension `cinn._core`. The package under python/cinn makes the public interface of it.
#include "bindings/arrays/arrays.h"
#include "bindings/arrays/dlpack.h"
#include "bindings/errors.h"
#include "bindings/submodules.h"
#include "cinn/frontend/spellings/spellings.h"
#include "cinn/graph/op.h"
#include "cinn/runtime/allowance.h"
#include "cinn/runtime/random.h"

PYBIND11_MODULE(_core, module) {
  using namespace cinn::python;
  module.attr("__version__") = CINN_VERSION;
  cinn::runtime::AllocateThreadLocals();
  // Later, a fork on another thread could leave these half made in the child.
  cinn::frontend::FindSpelling("identity");
  cinn::runtime::RandomKeySymbol();
  InitErrors();
  InitArrays();
  InitDlpack();
  BindCommon(module);
  BindIr(module);
  BindPackedFunc(module);
  BindRuntime(module);
  BindTensor(module);
  BindFrontend(module);
  BindCompiler(module);
  BindJit(module);
  BindMachine(module);
  BindSession(module);
}
