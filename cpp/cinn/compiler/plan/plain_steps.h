// The groups that passes let run without generated code.
#pragma once

#include "cinn/compiler/back_end.h"
#include "cinn/fusion/graph.h"

namespace cinn::compiler {

/// As CompileRoutine, for an assertion or, with `uses_memcpy`, a lone copy or fill. Empty
/// for any other group.
AddLaunches AsPlainStep(const fusion::Group& group, const Target& target, bool uses_memcpy,
                        KernelReport& report);

}  // namespace cinn::compiler
