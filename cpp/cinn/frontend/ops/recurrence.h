// The op `recurrence`, which runs a program once for each element of some sequences.
//
// Its operands are `states` first values, then `sequences` tensors whose first axis is time, then
// any others. The body takes the same, with one element of each sequence, and its last instructions
// give the next states. The op's results are the states after each step, with time first.
#pragma once

#include "cinn/frontend/program.h"

namespace cinn::frontend::ops {

struct Recurrence {
  /// Throws unless the body fits the operands.
  explicit Recurrence(const Operation& op);

  Program body;
  Variables next_states;
  int64_t sequences;
  bool reverse;
};

}  // namespace cinn::frontend::ops
