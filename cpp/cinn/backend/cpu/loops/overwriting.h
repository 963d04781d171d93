// Lets an output of a kernel lie where one of its inputs does.
#pragma once

#include "cinn/backend/cpu/loops/loop_program.h"

namespace cinn::backend::cpu {

/// Gives whether `program` stays right if the buffers `input` and `output` are one. If so, it is
/// changed to read each element before it writes any, and to keep the output in the cache.
bool AllowOverwriting(LoopProgram& program, int input, int output);

}  // namespace cinn::backend::cpu
