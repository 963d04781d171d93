#include "cinn/frontend/ops/recurrence.h"

#include "cinn/frontend/ops/routines.h"

namespace cinn::frontend::ops {
namespace {

/// In the text form, so that a program which holds one prints, parses and compares as any other.
constexpr AttrKey<std::string> kBody{"body"};
constexpr AttrKey<int64_t> kStates{"states"};
constexpr AttrKey<int64_t> kSequences{"sequences"};

void InferRecurrence(const Operation& op, Inference& out) {
  const Recurrence recurrence(op);
  const std::span operands(op.inputs);
  const std::span sequences = operands.subspan(op[kStates], recurrence.sequences);
  const Dim steps = sequences[0].shape()[0];
  for (const Variable& sequence : sequences) {
    out.RequireEqual(sequence.shape()[0], steps,
                     Str("expected sequences of ", steps, " steps, got ", *sequence));
  }
  for (const Variable& state : operands.first(op[kStates])) {
    Shape shape = state.shape();
    shape.insert(shape.begin(), steps);
    out.Result(state.type(), shape);
  }
}

}  // namespace

// Lengths are left to each call of the body, whose symbols are its own.
Recurrence::Recurrence(const Operation& op)
    : body(Program::Parse(op[kBody])), sequences(op[kSequences]), reverse(op[kReverse]) {
  const int64_t states = op[kStates];
  const Variables& inputs = body.GetInputs();
  if (states < 1 || sequences < 1 || sequences > std::ssize(op.inputs) - states) {
    throw ValueError("expected a state and a sequence or more among ", op.inputs.size(),
                     " operands, got ", states, " and ", sequences);
  }
  if (inputs.size() != op.inputs.size() || std::cmp_less(body.size(), states)) {
    throw ValueError("expected a body of ", op.inputs.size(), " inputs and ", states,
                     " instructions or more, got ", inputs.size(), " and ", body.size());
  }
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    const bool is_sequence = i >= states && i < states + sequences;
    if (op.inputs[i].type() != inputs[i].type() ||
        op.inputs[i].rank() != inputs[i].rank() + (is_sequence ? 1 : 0))
      throw ValueError("the body's input ", *inputs[i], " does not fit ", *op.inputs[i]);
  }
  for (int64_t i = 0; i < states; ++i) {
    const Variables& results = body[body.size() - states + i]->outputs;
    if (results.size() != 1 || TensorType(*results[0]) != *inputs[i])
      throw ValueError("expected the body to end with each state's next value, as ", *inputs[i]);
    next_states.push_back(results[0]);
  }
}

void AddRecurrence(OpTable& table) {
  table.push_back(Routine("recurrence", kAnyCount,
                          {kBody(), kStates(1), kSequences(1), kReverse(false)}, InferRecurrence));
}

}  // namespace cinn::frontend::ops
