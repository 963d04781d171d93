// Running sums, in the order of the elements. Floats are added in float64.
#include <array>
#include <type_traits>

#include "cinn/backend/cpu/routines/routines.h"

namespace cinn::backend::cpu {
namespace {

template <class T>
struct ScanStrip {
  using Sum = std::conditional_t<std::is_floating_point_v<T>, double, T>;

  int64_t length, inner, exclusive, reverse;

  /// Adds `value` to `sum`, and gives its element of the result.
  T Advance(Sum& sum, T value) const {
    const Sum before = sum;
    sum += value;
    return static_cast<T>(exclusive != 0 ? before : sum);
  }

  void Run(const TaskContext& context, int64_t number) const {
    const Strip strip(number, inner);
    const T* const values = context.buffer<T>(0);
    T* const results = context.buffer<T>(1);
    const int64_t step = reverse != 0 ? -inner : inner;
    int64_t at = (strip.outer * length + (reverse != 0 ? length - 1 : 0)) * inner + strip.first;
    // Adding to -0 changes nothing, not even the sign of a zero.
    const Sum nothing = exclusive != 0 ? Sum{0} : -Sum{0};
    if (strip.width == 1) {  // Its sum can stay in a register.
      Sum sum = nothing;
      for (int64_t i = 0; i < length; ++i, at += step) results[at] = Advance(sum, values[at]);
      return;
    }
    std::array<Sum, Strip::kWidth> sums;
    std::fill_n(sums.begin(), strip.width, nothing);
    for (int64_t i = 0; i < length; ++i, at += step) {
      for (int64_t j = 0; j < strip.width; ++j) results[at + j] = Advance(sums[j], values[at + j]);
    }
  }
};

}  // namespace

Launches LaunchesOf(const Scan& scan) {
  const Rows& rows = scan.rows;
  return {{.function = ForSumsOf<ScanStrip>(scan.type),
           .tasks = Strip::CountIn(rows) * Exceeds(rows.length, 0),
           .work = 30 * rows.elements(),
           .sizes = {rows.length, rows.inner, scan.exclusive, scan.reverse}}};
}

}  // namespace cinn::backend::cpu
