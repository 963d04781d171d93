// Measures the worst error of each math function against the C library's in a wider type, and
// prints the table of docs/numerics.md. A unary float32 function gets all 2^32 inputs, and the
// others get dense samples. Arguments, if any, name the functions to measure.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>

#include "cinn/cinn.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn {
namespace {

constexpr int64_t kBlock = 1 << 15;
constexpr int64_t kEveryFloat = int64_t{1} << 32;
constexpr int64_t kSamples = 1 << 25;
/// Values of CINN_CPU_FEATURES: this machine, and one with no fused multiply-add.
constexpr std::array kProcessors = {"", "sse4.2"};

struct Function {
  const char* name;
  double limit;
  size_t operands;
  double (*for_float)(double, double);
  long double (*for_double)(long double, long double);
};

template <class Reference>
constexpr Function Of(const char* name, double limit, size_t operands, Reference reference) {
  return {name, limit, operands, reference, reference};
}

#define CINN_UNARY(name, limit) Of(#name, limit, 1, [](auto x, auto) { return std::name(x); })
#define CINN_BINARY(name) Of(#name, 3.5, 2, [](auto x, auto y) { return std::name(x, y); })
constexpr std::array kFunctions = {
    CINN_UNARY(exp, 2),     CINN_UNARY(exp2, 3.5),  CINN_UNARY(expm1, 3.5), CINN_UNARY(log, 2),
    CINN_UNARY(log2, 3.5),  CINN_UNARY(log10, 3.5), CINN_UNARY(log1p, 3.5), CINN_UNARY(sqrt, 0.5),
    CINN_UNARY(cbrt, 3.5),  CINN_UNARY(erf, 3.5),   CINN_UNARY(sin, 3.5),   CINN_UNARY(cos, 3.5),
    CINN_UNARY(tan, 3.5),   CINN_UNARY(asin, 3.5),  CINN_UNARY(acos, 3.5),  CINN_UNARY(atan, 3.5),
    CINN_UNARY(sinh, 3.5),  CINN_UNARY(cosh, 3.5),  CINN_UNARY(tanh, 3.5),  CINN_UNARY(asinh, 3.5),
    CINN_UNARY(acosh, 3.5), CINN_UNARY(atanh, 3.5), CINN_BINARY(pow),       CINN_BINARY(atan2),
    CINN_BINARY(hypot)};

/// Infinite where a NaN, an exact infinity or zero, or a sign is wrong.
template <class T, class Wide>
double UlpError(T got, Wide exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (std::isnan(exact) || std::isnan(got))
    return std::isnan(exact) == std::isnan(got) ? 0 : kWrong;
  if (std::signbit(got) != std::signbit(exact)) return kWrong;
  if (std::isinf(exact) || exact == 0) return got == exact ? 0 : kWrong;
  // An overflow counts as the power of two after the largest float.
  constexpr Wide kOverflow = Wide{Limits::max()} / (1 - Wide{Limits::epsilon()} / 2);
  const Wide size = std::min(std::abs(exact), kOverflow);
  const Wide difference = std::abs(std::min<Wide>(std::abs(got), kOverflow) - size);
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  const auto normal = static_cast<double>(std::clamp<Wide>(size, Limits::min(), Limits::max()));
  const auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(normal) & kExponentBits);
  return static_cast<double>(difference / power / Limits::epsilon());
}

/// The kinds take turns: any bits, everyday sizes, numbers near 1, and for `pow` results of every
/// size from bases near 1.
template <class T>
std::pair<T, T> Sample(std::mt19937_64& random, int64_t kind) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const auto sized = [&](double low, double high) {
    return std::copysign(std::exp2(between(low, high)), between(-1, 1));
  };
  const auto any = [&] { return std::bit_cast<T>(static_cast<Bits>(random())); };
  switch (kind % 4) {
    case 0: return {any(), any()};
    case 1: return {sized(-12, 10), sized(-6, 6)};
    case 2:
      return {std::copysign(1 + sized(-std::numeric_limits<T>::digits, 0), between(-1, 1)),
              std::rint(sized(0, 12))};
    default:
      const double logarithm = sized(-20, 4);
      const double reach = 1.2 * std::log(std::numeric_limits<T>::max());
      return {std::exp(logarithm), between(-reach, reach) / logarithm};
  }
}

Executable CompileFor(const char* features, const Function& function, Type type) {
  setenv("CINN_CPU_FEATURES", features, 1);
  frontend::NetBuilder builder("sweep");
  frontend::Variables operands = {builder.CreateInput(type, {kBlock}, "x"),
                                  builder.CreateInput(type, {kBlock}, "y")};
  operands.resize(function.operands);
  const frontend::Variables results = builder.Append(function.name, operands);
  return Compile(builder.Build(), results);
}

struct Worst {
  double error = 0;
  double x = 0;
  double y = 0;
};
using WorstOfEach = std::array<Worst, kProcessors.size()>;

template <class T, class Wide>
void MeasureBlock(const std::vector<Executable>& executables, Wide (*reference)(Wide, Wide),
                  int64_t block, bool is_exhaustive, WorstOfEach& worst) {
  const std::vector inputs = {Tensor(runtime::DtypeOf<T>(), {kBlock}),
                              Tensor(runtime::DtypeOf<T>(), {kBlock})};
  const std::span<T> x = inputs[0].template values<T>();
  const std::span<T> y = inputs[1].template values<T>();
  std::vector<Wide> exact(kBlock);
  std::mt19937_64 random(block);
  for (int64_t i = 0; i < kBlock; ++i) {
    std::tie(x[i], y[i]) =
        is_exhaustive
            ? std::pair<T, T>(std::bit_cast<float>(static_cast<uint32_t>(block * kBlock + i)), 0)
            : Sample<T>(random, block);
    // Multiplying quiets signalling NaNs, which the C library treats differently from the others.
    const volatile Wide one = 1;
    exact[i] = reference(x[i] * one, y[i] * one);
  }
  for (size_t p = 0; p < executables.size(); ++p) {
    const Tensor result = executables[p](inputs)[0];
    const std::span<T> got = result.values<T>();
    for (int64_t i = 0; i < kBlock; ++i) {
      const double error = UlpError(got[i], exact[i]);
      if (error > worst[p].error) worst[p] = {error, x[i], y[i]};
    }
  }
}

/// Prints a cell for each processor, and gives whether all are within the limit.
template <class T, class Wide>
bool Measure(const Function& function, Wide (*reference)(Wide, Wide)) {
  std::vector<Executable> executables;
  executables.reserve(kProcessors.size());
  for (const char* features : kProcessors)
    executables.push_back(CompileFor(features, function, runtime::DtypeOf<T>()));
  const bool is_exhaustive = sizeof(T) == 4 && function.operands == 1;
  std::vector<WorstOfEach> by_thread(runtime::NumThreads());
  runtime::ParallelFor((is_exhaustive ? kEveryFloat : kSamples) / kBlock, runtime::NumThreads(),
                       [&](int64_t begin, int64_t end, int thread) {
                         for (int64_t block = begin; block < end; ++block)
                           MeasureBlock<T>(executables, reference, block, is_exhaustive,
                                           by_thread[thread]);
                       });
  bool is_good = true;
  for (size_t p = 0; p < kProcessors.size(); ++p) {
    const Worst worst =
        std::ranges::max(by_thread, {}, [&](const WorstOfEach& each) { return each[p].error; })[p];
    std::printf(" %.2f |", worst.error);
    if (worst.error <= function.limit) continue;
    std::fprintf(stderr, "%s is over its limit at (%a, %a)\n", function.name, worst.x, worst.y);
    is_good = false;
  }
  return is_good;
}

bool MeasureAll(const std::vector<std::string_view>& names) {
  bool is_good = true;
  std::puts("| Function | Limit | float32 | without FMA | float64 | without FMA |");
  std::puts("|---|---|---|---|---|---|");
  for (const Function& function : kFunctions) {
    if (!names.empty() && std::ranges::count(names, function.name) == 0) continue;
    std::printf("| `%s` | %g |", function.name, function.limit);
    is_good &= Measure<float>(function, function.for_float);
    is_good &= Measure<double>(function, function.for_double);
    std::puts("");
    std::fflush(stdout);
  }
  return is_good;
}

}  // namespace
}  // namespace cinn

int main(int count, char** arguments) try {
  return cinn::MeasureAll({arguments + 1, arguments + count}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
