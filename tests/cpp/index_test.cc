// Dim, bounds and the index simplifier, against plain integer arithmetic.
#include "cinn/ir/index.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>

#include "cinn/common/scanner.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "expect_error.h"

namespace cinn::ir {
namespace {

using testing::ExpectError;

constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

int64_t PlainFloorDiv(int64_t a, int64_t b) { return (a - (a % b + b) % b) / b; }

Dim ParseDim(std::string_view text) {
  Scanner scanner(text);
  return Dim::Parse(scanner);
}

/// A Dim, and what plain arithmetic makes of it at each point of a Space.
struct Sample {
  Dim dim;
  std::vector<int64_t> values;
};

/// Two symbols and four axes, with values for them at some random points.
class Space {
 public:
  static constexpr size_t kPoints = 24;

  explicit Space(int seed) : random_(seed) {
    for (const char* name : {"n", "m"}) {
      AddVariable(Dim::Symbol(name), [&](size_t) { return Between(1, 6); });
    }
    for (int number = 0; number < 4; ++number) NewAxis(Size());
  }

  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  static Sample Constant(int64_t value) { return {value, std::vector(kPoints, value)}; }

  template <class Function>
  static Sample Combine(const Sample& a, const Sample& b, Dim dim, Function plain) {
    Sample result{std::move(dim), a.values};
    std::ranges::transform(a.values, b.values, result.values.begin(), plain);
    return result;
  }
  static Sample Plus(const Sample& a, const Sample& b) {
    return Combine(a, b, a.dim + b.dim, std::plus());
  }
  static Sample Times(const Sample& a, const Sample& b) {
    return Combine(a, b, a.dim * b.dim, std::multiplies());
  }

  /// Positive, and free of axes.
  Sample Size() {
    Sample constant = Constant(Between(1, 8));
    Sample symbol = variables_[Between(0, 1)];
    switch (Between(0, 7)) {
      case 0:
      case 1: return symbol;
      case 2: return Times(symbol, constant);
      case 3: return Plus(symbol, constant);
      case 4: return Times(symbol, variables_[0]);
      default: return constant;
    }
  }

  /// Its values favour the two ends of its range, where wrong bounds show.
  Sample NewAxis(const Sample& extent) {
    const Expr axis = MakeAxis(static_cast<int>(variables_.size()), extent.dim);
    return AddVariable(Dim::Of(axis), [&](size_t point) {
      const int64_t last = extent.values[point] - 1;
      return std::clamp<int64_t>(Between(-last, 2 * last), 0, last);
    });
  }

  Sample Formula(int depth) {
    if (depth == 0) {
      return Between(0, 4) == 0 ? Constant(Between(-9, 9)) : variables_[Between(0, 5)];
    }
    const Sample a = Formula(depth - 1);
    const Sample b = Formula(static_cast<int>(Between(0, depth - 1)));
    const Sample size = Size();
    const auto modulo = [](int64_t x, int64_t y) { return x - PlainFloorDiv(x, y) * y; };
    const auto least = [](int64_t x, int64_t y) { return std::min(x, y); };
    const auto greatest = [](int64_t x, int64_t y) { return std::max(x, y); };
    switch (Between(0, 9)) {
      case 0: return Combine(a, b, a.dim - b.dim, std::minus());
      case 1: return Combine(a, b, Min(a.dim, b.dim), least);
      case 2: return Combine(a, b, Max(a.dim, b.dim), greatest);
      case 3: return Times(a, variables_[Between(0, 5)]);
      case 4:
      case 5: return Combine(a, size, FloorDiv(a.dim, size.dim), PlainFloorDiv);
      case 6: return Combine(a, size, Mod(a.dim, size.dim), modulo);
      default: return Plus(Times(a, size), b);
    }
  }

  std::vector<int64_t> ValuesOf(const Dim& dim) const {
    std::vector<Expr> names(variables_.size());
    std::vector<int64_t> values(variables_.size());
    std::vector<int64_t> results(kPoints);
    for (size_t i = 0; i < names.size(); ++i) names[i] = variables_[i].dim.expr();
    for (size_t point = 0; point < kPoints; ++point) {
      for (size_t i = 0; i < names.size(); ++i) values[i] = variables_[i].values[point];
      results[point] = Evaluate(dim, names, values);
    }
    return results;
  }

  bool Holds(const Expr& condition, size_t point) const {
    if (condition.is_constant()) return condition.is_true();
    return ValuesOf(Dim::Of(condition.operand(0)))[point] < 0;
  }

 private:
  Sample AddVariable(Dim dim, const std::function<int64_t(size_t)>& value_at) {
    Sample variable{std::move(dim), {}};
    for (size_t point = 0; point < kPoints; ++point) variable.values.push_back(value_at(point));
    return variables_.emplace_back(variable);
  }

  std::mt19937 random_;
  std::vector<Sample> variables_;
};

TEST(Dim, EqualPolynomialsHaveOneForm) {
  const Dim n = Dim::Symbol("n");
  const Dim m = Dim::Symbol("m");
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_EQ((n + 1) * 3 - n * 3, 3);
  EXPECT_EQ(((n + 2) * (m - 1)).str(), "m*n + 2*m - n - 2");
  EXPECT_EQ(ExactQuotient(n * n - 1, n + 1), n - 1);
  EXPECT_EQ(ExactQuotient(n * 6 + 1, 2), std::nullopt);
  EXPECT_EQ(ElementCount(Shape{kHighest, kHighest, 0}), 0);
}

TEST(Dim, OverflowThrows) {
  const Dim n = Dim::Symbol("n");
  ExpectError(ErrorKind::kValue, "overflows", [] { return Dim(kHighest) + 1; });
  ExpectError(ErrorKind::kValue, "overflows", [&] { return n * kHighest * 2; });
  ExpectError(ErrorKind::kValue, "overflows", [&] { Divide(n * -kHighest - n, -n); });
  ExpectError(ErrorKind::kValue, "overflows",
              [&] { Evaluate(n * n, std::vector{n.expr()}, std::vector{kHighest}); });
}

TEST(Dim, TheLowestNumberParsesBack) {
  const Dim lowest = -kHighest - 1;
  EXPECT_EQ(ParseDim(lowest.str()), lowest);
  EXPECT_EQ(ParseDim("7 - 0 - 2*3"), 1);
}

TEST(Dim, BadTextThrows) {
  ExpectError(ErrorKind::kValue, "end of the text", [] { ParseDim("n +"); });
  ExpectError(ErrorKind::kValue, "positive divisor", [] { ParseDim("mod(n, 0)"); });
  ExpectError(ErrorKind::kValue, "got \"pow\"", [] { ParseDim("pow(n, 2)"); });
  ExpectError(ErrorKind::kValue, "overflows", [] { ParseDim("9223372036854775808"); });
  ExpectError(ErrorKind::kValue, "nests deeper", [] { ParseDim(std::string(100'000, '(')); });
}

TEST(Bounds, AProofThatOverflowsGivesUp) {
  const Dim i = Dim::Of(MakeAxis(0, kHighest));
  EXPECT_FALSE(ProvablyNonNegative(5 - i * 4));
}

TEST(Bounds, ProvesWhatKernelsNeed) {
  const Dim n = Dim::Symbol("n");
  const Dim m = Dim::Symbol("m");
  const Dim i = Dim::Of(MakeAxis(0, n));
  const Dim j = Dim::Of(MakeAxis(1, m));
  EXPECT_TRUE(ProvablyWithin(i * m + j, n * m));
  EXPECT_TRUE(ProvablyWithin(n - 1 - i, n));
  EXPECT_TRUE(ProvablyWithin(FloorDiv(Dim::Of(MakeAxis(2, n * 4)), 4), n));
  EXPECT_TRUE(ProvablyAtMost(Min(n, 7), n));
  EXPECT_FALSE(ProvablyWithin(i + 1, n));
  EXPECT_FALSE(ProvablyNonNegative(n - 1));
}

TEST(Index, DividesWhereOnlyTheCoefficientsRemaindersAreSmall) {
  const Dim i = Dim::Of(MakeAxis(0, 128));
  EXPECT_EQ(FloorDiv(i * -255, 128), i * -2);
  EXPECT_EQ(Mod(i * -255, 128), i);
  EXPECT_EQ(Mod(i * 385, 128), i);
}

TEST(Index, RandomFormulasKeepTheirValuesAndBounds) {
  int proofs = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    Space space(seed);
    const Sample sample = space.Formula(1 + seed % 4);
    SCOPED_TRACE(Str("seed ", seed, ": ", sample.dim));
    ASSERT_EQ(space.ValuesOf(sample.dim), sample.values);
    ASSERT_EQ(Dim::Of(sample.dim.expr()), sample.dim);
    // One past the extreme values that were seen, these are false.
    ASSERT_FALSE(ProvablyAtMost(std::ranges::min(sample.values) + 1, sample.dim));
    ASSERT_FALSE(ProvablyAtMost(sample.dim, std::ranges::max(sample.values) - 1));
    proofs += ProvablyNonNegative(sample.dim) ? 1 : 0;
    if (sample.dim.axes() == 0) {
      ASSERT_EQ(space.ValuesOf(ParseDim(sample.dim.str())), sample.values);
    }
  }
  EXPECT_GT(proofs, 1000);
}

TEST(Index, RandomComparisonsAndTheirBreakpoints) {
  int breakpoints = 0;
  for (int seed = 0; seed < 2000; ++seed) {
    Space space(seed);
    const Sample a = space.Formula(1 + seed % 2);
    const Sample b = seed % 3 == 0 ? space.Formula(1) : space.Size();
    SCOPED_TRACE(Str("seed ", seed, ": ", a.dim, " < ", b.dim));
    const Expr less = IndexLess(a.dim, b.dim);
    const std::optional<Breakpoint> change = BreakpointOf(less);
    breakpoints += change ? 1 : 0;
    for (size_t point = 0; point < Space::kPoints; point += 3) {
      const bool wanted = a.values[point] < b.values[point];
      ASSERT_EQ(space.Holds(less, point), wanted);
      if (!change) continue;
      const bool before = space.ValuesOf(Dim::Of(change->axis) - change->position)[point] < 0;
      ASSERT_EQ(before == change->true_before, wanted);
    }
  }
  EXPECT_GT(breakpoints, 50);
}

TEST(Index, RandomStridesAreWhatOneStepAdds) {
  int strides = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    Space space(seed);
    const Dim offset = space.Formula(2).dim;
    for (const Expr& axis : OuterAxesOf(offset)) {
      const std::optional<Dim> stride = StrideOf(offset, axis);
      if (!stride) continue;
      ++strides;
      std::vector<Expr> start = {offset.expr()};
      Rewrite(start, {{axis, Dim(0).expr()}});
      ASSERT_EQ(space.ValuesOf(Dim::Of(start[0]) + *stride * Dim::Of(axis)), space.ValuesOf(offset))
          << offset.str();
    }
  }
  EXPECT_GT(strides, 200);
}

TEST(Index, RandomReshapesKeepTheOffset) {
  for (int seed = 0; seed < 600; ++seed) {
    Space space(seed);
    std::vector<Sample> extents;
    Sample offset = Space::Constant(0);
    for (int d = 0; d < 1 + seed % 4; ++d) {
      const Sample& extent = extents.emplace_back(space.Size());
      Sample position = space.NewAxis(extent);
      if (space.Between(0, 3) == 0) {
        const auto reversed = [](int64_t n, int64_t i) { return n - 1 - i; };
        position = Space::Combine(extent, position, extent.dim - 1 - position.dim, reversed);
      }
      offset = Space::Plus(Space::Times(offset, extent), position);
    }
    std::ranges::shuffle(extents, std::mt19937(seed));
    Shape shape;
    for (const Sample& extent : extents) shape.push_back(extent.dim);
    SCOPED_TRACE(Str("seed ", seed, ": ", offset.dim, " in ", ListStr(shape)));

    const Index index = Unflatten(offset.dim, shape);
    Sample rest = offset;
    for (size_t d = shape.size(); d-- > 0;) {
      ASSERT_EQ(space.ValuesOf(index[d]),
                Space::Combine(rest, extents[d], 0, std::modulus()).values);
      rest = Space::Combine(rest, extents[d], 0, std::divides());
    }
    // A reshape that is read in order leaves no division behind.
    ASSERT_EQ(Flatten(index, shape).str(), offset.dim.str());
  }
}

TEST(Index, SplittingAnAxisRemovesItsDivisions) {
  const Dim n = Dim::Symbol("n");
  const Expr flat = MakeAxis(0, n * 12);
  const Dim row = Dim::Of(MakeAxis(1, n));
  const Dim column = Dim::Of(MakeAxis(2, 12));
  std::vector<Expr> index = {FloorDiv(Dim::Of(flat), 12).expr(), Mod(Dim::Of(flat), 12).expr()};
  EXPECT_EQ(StrideOf(Dim::Of(index[0]), flat), std::nullopt);
  Rewrite(index, {{flat, (row * 12 + column).expr()}});
  EXPECT_EQ(Dim::Of(index[0]), row);
  EXPECT_EQ(Dim::Of(index[1]), column);
}

}  // namespace
}  // namespace cinn::ir
