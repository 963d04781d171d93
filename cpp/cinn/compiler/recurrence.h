// The op `recurrence`, as a loop on the host around its compiled body.
#pragma once

#include "cinn/common/target.h"
#include "cinn/compiler/report.h"
#include "cinn/frontend/program.h"
#include "cinn/runtime/packed_func.h"

namespace cinn::compiler {

/// From the op's operands to its results. The report gets the body's schedules and code.
PackedFunc CompileRecurrence(const frontend::Operation& op, const Target& target,
                             KernelReport& report);

}  // namespace cinn::compiler
