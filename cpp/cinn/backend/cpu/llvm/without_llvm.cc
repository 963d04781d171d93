// Takes the place of jit.cc and processor.cc in a library that is built for the GPU alone.
#include "cinn/backend/cpu/llvm/jit.h"
#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/common/error.h"

namespace cinn::backend::cpu {
namespace {

Error NoLlvm() {
  return {ErrorKind::kNotImplemented,
          "this build of cinn has no LLVM, so it cannot compile for the CPU; compile for \"cuda\", "
          "or build with -DCINN_WITH_LLVM=ON"};
}

}  // namespace

Processor HostProcessor() { return ChosenProcessor(); }

Processor ChosenProcessor() { throw NoLlvm(); }

MachineCode CompileModule(const std::string&, const Processor&) { throw NoLlvm(); }

}  // namespace cinn::backend::cpu
