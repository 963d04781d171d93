#include "cinn/pass/gradients/gradients.h"

#include <algorithm>

#include "cinn/graph/gradients/rules.h"
#include "cinn/pass/gradients/sweep.h"

namespace cinn::pass {
namespace {

using namespace graph;

void CheckIsOwn(const Builder& b, const Variable& value) {
  if (!value.defined()) throw ValueError("expected a variable, got an empty handle");
  if (!value->is_input) b.Named(value.id());
}

void CheckArguments(const Builder& b, const Variable& loss, const Variables& values) {
  CheckIsOwn(b, loss);
  if (ElementCount(loss.shape()) != 1)
    throw ValueError("expected a loss of one element, got ", *loss, "; take its sum or its mean");
  if (!loss.type().is_float()) throw TypeError("expected a floating-point loss, got ", *loss);
  for (const Variable& value : values) {
    CheckIsOwn(b, value);
    if (!IsDifferentiable(value)) {
      throw TypeError("expected floating-point values to differentiate for, got ", *value, " for ",
                      Quote(value.id()));
    }
  }
}

/// Leaves out those before the first of `values`, so that many gradients take linear time.
std::vector<Instruction> InstructionsAfter(const Builder& b, const Variables& values) {
  std::vector<Instruction> ops = b.VisibleInstructions();
  auto first = ops.end();
  for (const Variable& value : values) {
    const Instruction producer = b.ProducerOf(value);
    first = producer == nullptr ? ops.begin() : std::find(ops.begin(), first, producer);
  }
  return {first, ops.end()};
}

}  // namespace

Variables Gradients(Builder& b, const Variable& loss, const Variables& values,
                    const HostRule& host_rule) {
  return Blaming("gradients", [&] {
    CheckArguments(b, loss, values);
    const Origin origin = b.origin;
    const Program program({}, InstructionsAfter(b, values), {loss});
    const Activity activity(program, IdsOf(values));
    Primals primals(b);
    Sweep sweep({b, host_rule, activity}, program, primals, /*repeats=*/false);
    sweep.AdjointOf(loss).dense = ops::Fill(b, loss.shape(), 1, loss.type());
    sweep.Run();
    b.origin = origin;
    Variables gradients;
    for (const Variable& value : values) {
      const Variable sum = sweep.AdjointOf(value).Sum(b, *value);
      // Each is a variable of its own, so that all can be fetched.
      gradients.push_back(b.Identity(Resized(b, sum, value.shape())));
    }
    return gradients;
  });
}

}  // namespace cinn::pass
