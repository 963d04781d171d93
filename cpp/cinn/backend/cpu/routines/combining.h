// Sums, products, maxima and minima, for the routines that can do any of them.
#pragma once

#include <cmath>
#include <functional>

#include "cinn/backend/cpu/routines/routines.h"

namespace cinn::backend::cpu {

/// The operand that comes first by `Order`, or a NaN.
template <class Order>
struct Extreme {
  template <class T>
  T operator()(T so_far, T value) const {
    return Order()(value, so_far) || std::isnan(value) ? value : so_far;
  }
};

/// For a type of 32 or 64 bits, whose integers are taken as `Int32` and `Int64`.
template <template <class, class> class Task, class Combine, class Int32, class Int64>
runtime::PhaseFunction ForNumbersOf(Type type) {
  const bool narrow = type.bytes() == 4;
  if (type.is_float())
    return narrow ? RunTasks<Task<float, Combine>> : RunTasks<Task<double, Combine>>;
  if (type.is_int())
    return narrow ? RunTasks<Task<Int32, Combine>> : RunTasks<Task<Int64, Combine>>;
  return narrow ? RunTasks<Task<uint32_t, Combine>> : RunTasks<Task<uint64_t, Combine>>;
}

/// RunTasks for the `Task<Number, Combine>` that does Add, Mul, Max or Min on `type`. Integers are
/// added and multiplied as unsigned, to wrap.
template <template <class, class> class Task>
runtime::PhaseFunction ForCombining(ir::IrNodeTy combiner, Type type) {
  using enum ir::IrNodeTy;
  switch (combiner) {
    case Add: return ForNumbersOf<Task, std::plus<>, uint32_t, uint64_t>(type);
    case Mul: return ForNumbersOf<Task, std::multiplies<>, uint32_t, uint64_t>(type);
    case Max: return ForNumbersOf<Task, Extreme<std::greater<>>, int32_t, int64_t>(type);
    default: return ForNumbersOf<Task, Extreme<std::less<>>, int32_t, int64_t>(type);
  }
}

}  // namespace cinn::backend::cpu
