// The groups that passes let run without generated code.
#pragma once

#include "cinn/compiler/back_end.h"
#include "cinn/fusion/graph.h"

namespace cinn::compiler {

/// As CompileRoutine, for an assertion or, with `uses_memcpy`, a lone copy or fill. Empty
/// for any other group.
AddLaunches AsPlainStep(const fusion::Group& group, const Target& target, bool uses_memcpy,
                        KernelReport& report);

/// For a group on the CPU that only appends a symbolic number of zeros to one axis of an input, as
/// to a cache that may lack room. The step does nothing if its result lies where that input does.
/// Empty for any other group.
AddLaunches AsLengthening(const fusion::Group& group, const graph::Variables& inputs,
                          KernelReport& report);

}  // namespace cinn::compiler
