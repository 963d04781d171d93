#include "cinn/runtime/kernel_abi.h"

#include <array>
#include <bit>
#include <cmath>

#include "cinn/ir/builtin.h"
#include "cinn/runtime/huge_angles.h"

namespace cinn::runtime {
namespace {

uint64_t IntegerPow(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

double RareFloat(ir::Builtin function, double a, double b) {
  using enum ir::Builtin;
  const bool is_circular = function == kSin || function == kCos || function == kTan;
  return is_circular ? OfHugeAngle(function, a) : std::fmod(a, b);
}

int64_t RareLane(CallContext& context, ir::Builtin function, int64_t a, int64_t b) {
  if (function == ir::Builtin::kIntegerPow) return static_cast<int64_t>(IntegerPow(a, b));
  if (function != ir::Builtin::kBadIndex) {
    return std::bit_cast<int64_t>(
        RareFloat(function, std::bit_cast<double>(a), std::bit_cast<double>(b)));
  }
  if (!context.failed.exchange(true)) {
    context.bad_index = a;
    context.bad_word = b;
  }
  return 0;
}

void RunRare(CallContext* context, int32_t function, int32_t lanes, const int8_t* chosen,
             const int64_t* a, const int64_t* b, int64_t* results) {
  for (int i = 0; i < lanes; ++i) {
    results[i] =
        chosen[i] != 0 ? RareLane(*context, static_cast<ir::Builtin>(function), a[i], b[i]) : 0;
  }
}

}  // namespace

CallContext::CallContext() : rare(RunRare) {}

void CallContext::RaiseIfFailed() const {
  if (failed) throw BadIndex(bad_index, bad_word);
}

Error BadIndex(int64_t index, int64_t word) {
  static constexpr std::array kOps = {"gather", "gather_nd", "lookup_table", "scatter"};
  const int64_t check = word >> ir::kCheckShift;
  const int64_t extent = word - (check << ir::kCheckShift);
  if (static_cast<ir::Check>(check) == ir::Check::kCholesky) {
    return ValueError("cholesky: expected a positive definite matrix, got one whose leading minor ",
                      "of order ", index, " is not positive",
                      extent == 0 ? "" : Str(", as number ", extent, " of the batch"));
  }
  return IndexError(kOps.at(check), ": expected an index in [", -extent, ", ", extent, "), got ",
                    index);
}

}  // namespace cinn::runtime
