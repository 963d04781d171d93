#include "cinn/backend/cpu/gemm/dots.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "cinn/backend/cpu/gemm/words.h"

namespace cinn::backend::cpu {
namespace {

using ir::Builtin;

/// Weights of one sign may add up to this, since any bytes of the other signedness times as much
/// still fit an int16.
constexpr int SafeSum(bool is_signed) { return is_signed ? 128 : 256; }
/// So many pairs of nibbles times int8 fit one.
constexpr int kNibbleGroup = 8;

/// The chance of each sum of magnitudes that is safe.
using Chances = std::vector<double>;

Chances OfTwo(const Chances& one) {
  Chances two(one.size());
  for (size_t a = 0; a < one.size(); ++a) {
    for (size_t b = 0; a + b < one.size(); ++b) two[a + b] += one[a] * one[b];
  }
  return two;
}

/// The chance that the weights of a group are safe, were they independent.
double ChanceOfSafety(const Tensor& weights, int group) {
  constexpr int64_t kSamples = 8192;
  constexpr int64_t kLargePrime = 1'000'003;
  const bool is_signed = weights.type().is_int();
  const auto* bytes = static_cast<const uint8_t*>(weights.data());
  const int64_t count = std::min(weights.size(), kSamples);
  double chance = 1;
  for (const int sign : {1, -1}) {
    Chances sums(SafeSum(is_signed) + 1);
    for (int64_t i = 0; i < count; ++i) {
      const uint8_t byte = bytes[i * kLargePrime % weights.size()];
      sums[std::max(sign * (is_signed ? static_cast<int8_t>(byte) : byte), 0)] += 1.0 / count;
    }
    for (int terms = 1; terms < 2 * group; terms *= 2) sums = OfTwo(sums);
    chance *= std::reduce(sums.begin(), sums.end());
  }
  return chance;
}

/// Times are for a vector of words, in units of that of kShortDot on one pair.
Multiplication ChooseForWeights(const Tensor& weights, const Dim& run, int lanes) {
  constexpr double kExactTime = 1.45;
  constexpr double kCorrectionTime = 4;
  Multiplication best{Builtin::kDot};
  double least = kExactTime;
  for (int group = 1; group <= 2 && ExactQuotient(run, group); ++group) {
    const double corrected = 1 - std::pow(ChanceOfSafety(weights, group), 2 * lanes);
    const double time = (group + 1) / (2.0 * group) + corrected * kCorrectionTime;
    if (time >= least) continue;
    least = time;
    best = {Builtin::kShortDot, group, /*needs_corrections=*/true};
  }
  return best;
}

/// The next rows of the vector's panel lie `pitch` bytes apart.
template <class Byte>
bool IsSafe(const void* vector, int lanes, int64_t pitch, int group) {
  const auto* bytes = static_cast<const Byte*>(vector);
  bool is_safe = true;
  for (int pair = 0; pair < 2 * lanes; ++pair) {
    int sum = 0;
    int magnitudes = 0;
    for (int row = 0; row < group; ++row) {
      for (const Byte weight : {bytes[row * pitch + 2 * pair], bytes[row * pitch + 2 * pair + 1]}) {
        sum += weight;
        magnitudes += std::abs(weight);
      }
    }
    // That is twice the larger of the sums of the positive and of the negative weights.
    is_safe &= magnitudes + std::abs(sum) <= 2 * SafeSum(std::is_signed_v<Byte>);
  }
  return is_safe;
}

}  // namespace

Multiplication ChooseDots(const ir::Expr& lhs, const ir::Expr& rhs, const Tensor& weights,
                          const Dim& run, const Processor& processor) {
  const bool is_mixed = lhs.type() != rhs.type();
  if (processor.dots == (is_mixed ? ByteDots::kMixedSigns : ByteDots::kEqualSigns))
    return {Builtin::kNativeDot};
  if (processor.dots != ByteDots::kSaturating || !is_mixed) return {Builtin::kDot};
  if (AreNibbles(rhs)) return {Builtin::kShortDot, kNibbleGroup};
  if (!weights.defined() || weights.type() != (rhs.type().is_int() ? Int(8) : UInt(8)))
    return {Builtin::kDot};
  return ChooseForWeights(weights, run, processor.dot_bytes / 4);
}

Tensor StepsToCorrect(const Tensor& packed, const PackedWords& layout, int group) {
  const int64_t pitch = int64_t{4} * layout.vectors * layout.lanes;
  const int64_t vectors = layout.panels * layout.vectors;
  const auto is_safe = packed.type().is_int() ? IsSafe<int8_t> : IsSafe<uint8_t>;
  std::vector<int32_t> list(vectors + 1, static_cast<int32_t>(vectors + 1));
  for (int64_t i = 0; i < vectors; ++i) {
    const int8_t* first = static_cast<const int8_t*>(packed.data()) +
                          i / layout.vectors * layout.depth * pitch +
                          i % layout.vectors * 4 * layout.lanes;
    for (int64_t row = 0; row < layout.depth; row += group) {
      if (!is_safe(first + row * pitch, layout.lanes, pitch, group))
        list.push_back(static_cast<int32_t>(row / group));
    }
    list[i + 1] = static_cast<int32_t>(list.size());
  }
  Tensor steps(Int(32), {std::ssize(list)});
  std::memcpy(steps.data(), list.data(), steps.bytes());
  return steps;
}

}  // namespace cinn::backend::cpu
