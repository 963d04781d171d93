#include "cinn/runtime/native_call.h"

#include <bit>

namespace cinn::runtime {

CINNValue CallNative(PackedFunc::Args args) {
  constexpr size_t kArgumentsForReals = 5;  // The step's name comes first.
  const auto operand = [&](size_t i) { return args[i + 1].as<Tensor>().At(0); };
  const auto bits = [&](size_t i) { return static_cast<uint64_t>(operand(i).as<int64_t>()); };
  auto* const state = std::bit_cast<void*>(bits(1));
  if (args.size() == kArgumentsForReals) {
    const auto function = std::bit_cast<double (*)(void*, double, double)>(bits(0));
    return function(state, operand(2).as<double>(), operand(3).as<double>());
  }
  using OfIntegers = uint64_t (*)(void*, uint64_t, uint64_t, uint64_t, bool);
  return static_cast<int64_t>(
      std::bit_cast<OfIntegers>(bits(0))(state, bits(2), bits(3), bits(4), bits(5) != 0));
}

}  // namespace cinn::runtime
