// Turns LLVM IR text into functions that this process can call.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::backend::cpu {

/// The functions that a module defines, in order. They are unloaded with the last reference.
using MachineCode = std::shared_ptr<const std::vector<runtime::PhaseFunction>>;

/// Many threads may call this at once. A source that is loaded already is not compiled again.
MachineCode CompileModule(const std::string& source, const Processor& processor);

}  // namespace cinn::backend::cpu
