// Running results, in the order of the elements.
#include <array>
#include <bit>
#include <type_traits>

#include "cinn/backend/cpu/routines/combining.h"

namespace cinn::backend::cpu {
namespace {

template <class T, class Combine, class Running>
struct ScanStrip {
  int64_t length, inner, exclusive, reverse, start_bits;

  /// Takes `value` into `running`, and gives its element of the result.
  T Advance(Running& running, T value) const {
    const Running before = running;
    running = Combine()(running, static_cast<Running>(value));
    return static_cast<T>(exclusive != 0 ? before : running);
  }

  void Run(const TaskContext& context, int64_t number) const {
    const Strip strip(number, inner);
    const T* const values = context.buffer<T>(0);
    T* const results = context.buffer<T>(1);
    const int64_t step = reverse != 0 ? -inner : inner;
    int64_t at = (strip.outer * length + (reverse != 0 ? length - 1 : 0)) * inner + strip.first;
    using Bits = std::conditional_t<sizeof(Running) == 4, uint32_t, uint64_t>;
    const auto start = std::bit_cast<Running>(static_cast<Bits>(start_bits));
    if (strip.width == 1) {  // Its result can stay in a register.
      Running running = start;
      for (int64_t i = 0; i < length; ++i, at += step) results[at] = Advance(running, values[at]);
      return;
    }
    std::array<Running, Strip::kWidth> running;
    std::fill_n(running.begin(), strip.width, start);
    for (int64_t i = 0; i < length; ++i, at += step) {
      for (int64_t j = 0; j < strip.width; ++j)
        results[at + j] = Advance(running[j], values[at + j]);
    }
  }
};

template <class T, class Combine>
using InOwnType = ScanStrip<T, Combine, T>;

runtime::PhaseFunction FunctionFor(const Scan& scan) {
  if (scan.running_type().bytes() == scan.type.bytes())
    return ForCombining<InOwnType>(scan.combiner, scan.type);
  return scan.combiner == ir::IrNodeTy::Add ? RunTasks<ScanStrip<float, std::plus<>, double>>
                                            : RunTasks<ScanStrip<float, std::multiplies<>, double>>;
}

}  // namespace

Launches LaunchesOf(const Scan& scan) {
  const Rows& rows = scan.rows;
  return {
      {.function = FunctionFor(scan),
       .tasks = Strip::CountIn(rows) * Exceeds(rows.length, 0),
       .work = 30 * rows.elements(),
       .sizes = {rows.length, rows.inner, scan.exclusive, scan.reverse, scan.start().payload()}}};
}

}  // namespace cinn::backend::cpu
