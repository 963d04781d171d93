#include "cinn/compiler/recurrence.h"

#include "cinn/compiler/executable.h"
#include "cinn/frontend/ops/recurrence.h"

namespace cinn::compiler {
namespace {

/// A view of `sequence[time]`.
Tensor At(const Tensor& sequence, int64_t time) {
  const std::vector<int64_t>& shape = sequence.shape();
  return {sequence.type(),
          {shape.begin() + 1, shape.end()},
          static_cast<char*>(sequence.data()) + time * (sequence.bytes() / shape[0])};
}

struct Loop {
  Executable body;
  size_t states;
  size_t sequences;
  bool reverse;

  CINNValue operator()(PackedFunc::Args operands) const {
    const int64_t steps = operands[states].as<Tensor>().shape()[0];
    const int device = body.plan().on_gpu ? runtime::cuda::CurrentDevice() : runtime::kHost;
    std::vector<Tensor> inputs;
    CINNValue::List histories;
    for (const CINNValue& operand : operands) {
      const auto tensor = operand.as<Tensor>();
      if (inputs.size() < states) {
        std::vector<int64_t> shape = tensor.shape();
        shape.insert(shape.begin(), steps);
        histories.emplace_back(Tensor(tensor.type(), std::move(shape)));
      }
      inputs.push_back(inputs.size() < states + sequences ? tensor : tensor.To(device));
    }
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t time = reverse ? steps - 1 - step : step;
      for (size_t i = states; i < states + sequences; ++i)
        inputs[i] = At(operands[i].as<Tensor>(), time);
      const std::vector<Tensor> next = body(inputs);
      for (size_t i = 0; i < states; ++i) {
        inputs[i] = next[i];
        At(histories[i].as<Tensor>(), time).CopyFrom(next[i]);
      }
    }
    return histories;
  }
};

}  // namespace

AddLaunches CompileRecurrence(const frontend::Operation& op, const Target& target,
                              KernelReport& report) {
  const frontend::ops::Recurrence recurrence(op);
  const Loop loop{Compile(recurrence.body, recurrence.next_states, target),
                  recurrence.next_states.size(), static_cast<size_t>(recurrence.sequences),
                  recurrence.reverse};
  report.schedule =
      Str("in each step:\n", Join(loop.body.kernels(), "\n", &KernelReport::schedule));
  report.source = SharedText(Join(loop.body.kernels(), "\n",
                                  [](const KernelReport& kernel) { return kernel.source.str(); }));
  return [call = Calling("recurrence", PackedFunc(loop), op), code = loop.body.plan().code](
             std::vector<int> buffers, PlanBuilder& plan) {
    call(std::move(buffers), plan);
    for (const std::shared_ptr<const void>& kernel : code) plan.KeepLoaded(kernel);
  };
}

}  // namespace cinn::compiler
