#include "cinn/runtime/interpreter.h"

#include <algorithm>

#include "cinn/common/interrupt.h"
#include "cinn/ir/symbol.h"
#include "cinn/runtime/guard_pages.h"
#include "cinn/runtime/random.h"

namespace cinn::runtime {

void Interpreter::RunSteps(size_t first, size_t count) {
  for (size_t position = first; position < first + count; ++position) position += RunStep(position);
}

size_t Interpreter::RunStep(size_t position) {
  const auto run = [&]<class Step>(const Step& step) -> size_t {
    if constexpr (std::same_as<Step, Plan::Loop>) {
      step.function == nullptr ? Repeat(step, position + 1) : Work(position);
      return step.length;
    } else if constexpr (std::same_as<Step, Plan::Branch>) {
      Holds(step.predicate) ? RunSteps(position + 1, step.true_length)
                            : RunSteps(position + 1 + step.true_length, step.false_length);
      Flush();
      return step.true_length + step.false_length;
    } else if constexpr (std::same_as<Step, Plan::Inlined>) {
      RunSteps(position + 1, step.length);
      return step.length;
    } else if constexpr (std::same_as<Step, Plan::Choice>) {
      if (!RunVariant(step)) RunSteps(position + 1, step.length);
      return step.length;
    } else if constexpr (requires { Do(step); }) {
      Flush();
      Do(step);
    } else {
      Work(position);
    }
    return 0;
  };
  return std::visit(run, frame_.plan().steps[position]);
}

void Interpreter::Repeat(const Plan::Loop& loop, size_t first) {
  const int64_t count =
      loop.counter ? frame_.ValueOf(LimitOf(frame_.plan().symbols[*loop.counter]).value_or(0)) : 0;
  Flush();
  for (int64_t i = 0; loop.counter ? i < count : Holds(loop.test); ++i) {
    if (loop.counter) frame_.symbols()[*loop.counter] = i;
    RunSteps(first, loop.length);
    Flush();
    Interruptible::Poll();
  }
}

void Interpreter::Do(const Plan::Assert& step) {
  const Tensor condition = OnHost(step.buffer);
  if (std::ranges::count(condition.values<bool>(), false) != 0)
    throw ValueError("assert_true: ", step.message);
}

void Interpreter::Do(const Plan::ReadSize& step) {
  const ir::Expr& symbol = frame_.plan().symbols[step.symbol];
  const Scalar value = OnHost(step.buffer).At(0);
  const int64_t lowest = IsSignedSymbol(symbol) ? 1 - ir::kSymbolLimit : 0;
  const int64_t limit =
      std::min(frame_.ValueOf(LimitOf(symbol).value_or(ir::kSymbolLimit)), ir::kSymbolLimit);
  if (value.as<long double>() < lowest || value.as<long double>() >= limit) {
    throw ValueError("expected a run-time ", lowest == 0 ? "size" : "index", " from ", lowest,
                     " to ", limit - 1, ", got ", value);
  }
  frame_.symbols()[step.symbol] = value.as<int64_t>();
}

void Interpreter::Do(const Plan::SetSizes& step) {
  std::vector<int64_t> values = frame_.symbols();
  for (const auto& [symbol, size] : step.sizes) values[symbol] = frame_.ValueOf(size);
  std::ranges::copy(values, frame_.symbols().begin());
}

void Interpreter::Do(const Plan::NextKey& /*step*/) {
  if (!frame_.plan().stopwatch) frame_.symbols().back() = NextRandomKey();
}

// A block that must grow at least doubles, so a value that grows in a loop is seldom allocated.
void Interpreter::Do(const Plan::Reserve& step) {
  for (const int buffer : step.dead) DropBlock(frame_.ExchangeBlock(buffer, {}));
  const int64_t bytes = frame_.View(step.buffer).bytes();
  const int64_t held = frame_.block(step.buffer).defined() ? frame_.block(step.buffer).bytes() : -1;
  if (bytes <= held) return;
  DropBlock(frame_.ExchangeBlock(step.buffer, {}));
  const bool is_exact = CurrentGuard() != Guard::kNone;
  frame_.ExchangeBlock(step.buffer, NewBlock(is_exact ? bytes : std::max(bytes, 2 * held)));
}

void Interpreter::Do(const Plan::SwapBlocks& step) {
  frame_.ExchangeBlock(step.first,
                       frame_.ExchangeBlock(step.second, frame_.ExchangeBlock(step.first, {})));
}

}  // namespace cinn::runtime
