// The op `recurrence`, as a loop on the host around its compiled body.
#pragma once

#include "cinn/compiler/back_end.h"

namespace cinn::compiler {

/// The report gets the body's schedules and code.
AddLaunches CompileRecurrence(const frontend::Operation& op, const Target& target,
                              KernelReport& report);

}  // namespace cinn::compiler
