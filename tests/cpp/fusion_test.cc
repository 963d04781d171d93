// How many groups the fusion passes make of a graph, and what those groups compute.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checked_program.h"

namespace cinn::testing {
namespace {

constexpr int64_t kRows = 13;
constexpr int64_t kColumns = 37;

class Fusion : public ::testing::Test, public CheckedProgram {
 protected:
  Value Matrix(int64_t rows = kRows) { return Input({rows, kColumns}); }
  Value Row() { return Input({kColumns}); }

  /// Checks the counts after OpFusionPass and after FusionMergePass, on either target, and the
  /// values unfused, after each of the two, and by the default passes.
  void ExpectGroups(size_t fused, size_t merged, const frontend::IdSet& fetched = {}) {
    frontend::Program program = Build();
    frontend::ProgramPass::Apply(&program, fetched, common::DefaultTarget(), {"Decomposer"});
    for (const Target& target : {common::DefaultHostTarget(), common::DefaultNVGPUTarget()}) {
      hlir::framework::Graph graph(program, fetched, target);
      EXPECT_TRUE(graph.fusion_groups.empty());
      hlir::framework::ApplyPass(&graph, "OpFusionPass");
      EXPECT_EQ(graph.fusion_groups.size(), fused);
      hlir::framework::ApplyPass(&graph, "FusionMergePass");
      EXPECT_EQ(graph.fusion_groups.size(), merged);
    }
    ExpectRightValues(program, fetched, {"BuildNonFusedGroupsPass"});
    ExpectRightValues(program, fetched, {"OpFusionPass"});
    ExpectRightValues(program, fetched, {"OpFusionPass", "FusionMergePass"});
    ExpectRightValues(program, fetched, {});
  }

  const Value a = Matrix();
  const Value b = Matrix();
  const Value c = Matrix();
};

TEST_F(Fusion, ATreeIsOneGroup) {
  Max(Multiply(a, b), Subtract(c, Matrix()));
  ExpectGroups(1, 1);
}

TEST_F(Fusion, ADiamondIsOneGroup) {
  const Value top = Multiply(a, b);
  Subtract(Max(top, c), Add(top, a));
  ExpectGroups(1, 1);
}

TEST_F(Fusion, AProducerOfSeveralResultsWaitsForTheMergePass) {
  const Value shared = Multiply(a, b);
  for (int i = 0; i < 6; ++i) Subtract(shared, Matrix());
  ExpectGroups(7, 1);
}

TEST_F(Fusion, ForksOneAfterAnother) {
  Value trunk = Subtract(a, b);
  for (int i = 0; i < 3; ++i) {
    Multiply(trunk, Matrix());
    trunk = Max(trunk, Matrix());
  }
  ExpectGroups(7, 1);
}

TEST_F(Fusion, ProducersThatShareTheirReaders) {
  const Value p = Multiply(a, b);
  const Value q = Max(c, Matrix());
  Subtract(p, q);
  Multiply(q, p);
  Max(q, Matrix());
  ExpectGroups(5, 1);
}

TEST_F(Fusion, SiblingsMergeAndStrangersDoNot) {
  Multiply(a, b);
  Subtract(a, Matrix());
  Max(c, c);
  ExpectGroups(3, 2);
}

TEST_F(Fusion, EqualOpsAreNotShared) {
  for (int i = 0; i < 3; ++i) Multiply(a, c);
  ExpectGroups(3, 1);
}

TEST_F(Fusion, AFetchedValueStaysAnOutputOfItsGroup) {
  const Value middle = Multiply(a, b);
  Max(middle, c);
  ExpectGroups(1, 1, {middle.variable.id()});
}

TEST_F(Fusion, ASmallProducerJoinsItsOnlyReader) {
  Add(Max(a, b), Multiply(Row(), Row()));
  ExpectGroups(1, 1);
}

TEST_F(Fusion, ImplicitBroadcastsFuseToo) {
  Subtract(Multiply(a, Row()), Max(Input({kRows, 1}), Input({})));
  ExpectGroups(1, 1);
}

TEST_F(Fusion, ASmallProducerIsCopiedIntoReadersThatThenMerge) {
  const Value small = Multiply(Row(), Row());
  for (const Value& large : {a, b, c}) Add(large, small);
  ExpectGroups(4, 1);
}

TEST_F(Fusion, ReadersOfTwoHeightsStayApart) {
  const Value small = Subtract(Row(), Row());
  Add(small, a);
  Add(small, Matrix(5));
  Add(small, Matrix(5));
  ExpectGroups(4, 2);
}

TEST_F(Fusion, AReaderOfTheProducersOwnSizeStaysApartFromLargerOnes) {
  const Value small = Max(Row(), Row());
  Add(a, small);
  Multiply(small, small);
  ExpectGroups(3, 2);
}

TEST_F(Fusion, OneGroupRemainsForEachSizeOfReader) {
  const Value small = Multiply(Row(), Row());
  Max(small, Row());
  for (const int64_t rows : {2, 9, 2}) Add(Matrix(rows), small);
  ExpectGroups(5, 3);
}

TEST_F(Fusion, AProducerJoinsARowReductionAtOnce) {
  ReduceSum(Multiply(a, b), 1);
  ExpectGroups(1, 1);
}

TEST_F(Fusion, AProducerJoinsAColumnReductionByBeingCopied) {
  Max(ReduceSum(Multiply(a, b), 0), Row());
  ExpectGroups(2, 1);
}

TEST_F(Fusion, MatchingColumnReductionsShareAGroup) {
  const Value product = Multiply(a, b);
  ReduceSum(product, 0);
  ReduceMax(product, 0);
  ExpectGroups(3, 1);
}

TEST_F(Fusion, MatchingRowReductionsMergeThroughTheirInputs) {
  ReduceMax(a, 1);
  ReduceSum(Subtract(a, c), 1);
  ReduceSum(c, 1);
  ExpectGroups(3, 1);
}

TEST_F(Fusion, MatchingReductionsJoinTheOpThatCombinesThem) {
  Subtract(ReduceMax(a, 0), ReduceSum(b, 0));
  ExpectGroups(1, 1);
}

TEST_F(Fusion, RowAndColumnReductionsStayApart) {
  const Value difference = Subtract(a, b);
  ReduceMax(difference, 1);
  ReduceSum(difference, 0);
  ExpectGroups(3, 2);
}

TEST_F(Fusion, ReductionsOfOneSizeStillHaveToMatch) {
  Multiply(ReduceSum(Matrix(kColumns), 1), ReduceSum(Matrix(kColumns), 0));
  ExpectGroups(2, 2);
}

TEST_F(Fusion, SiblingsWithUnmatchedReductionsStayApart) {
  const Value square = Multiply(Matrix(kColumns), Matrix(kColumns));
  const Value weight = Row();
  for (const int axis : {1, 0}) Multiply(ReduceMax(square, axis), weight);
  ExpectGroups(3, 2);
}

TEST_F(Fusion, AReductionThatIsBroadcastBackIsLeftToStitching) {
  const Value peak = ReduceMax(Multiply(a, b), 0);
  Multiply(peak, Row());
  Add(c, peak);
  Add(peak, c);
  ExpectGroups(5, 2);
}

TEST_F(Fusion, AFillFeedsAMiddleAxisReduction) {
  Cast(ReduceSum(Fill({2, 3, 6, 7}, 1.5), 2), common::Float16());
  ExpectGroups(2, 1);
}

TEST_F(Fusion, ASelectFeedsAMiddleAxisReduction) {
  const Value x = Input({1, 9, 11});
  const Value y = Input({1, 9, 11});
  ReduceSum(Select(Less(x, y), x, Input({1, 9, 11})), 1);
  ExpectGroups(2, 1);
}

TEST_F(Fusion, ACastIsCopiedThroughABroadcastIntoAReduction) {
  const Value cast = Cast(Input({kColumns}, Int(16)), Float(32));
  ReduceMax(BroadcastTo(cast, {4, 3, kColumns}), 2);
  ExpectGroups(2, 1);
}

TEST_F(Fusion, AFetchedCastIsNotCopied) {
  const Value cast = Cast(Input({kColumns}, Int(16)), Float(32));
  ReduceMax(BroadcastTo(cast, {4, 3, kColumns}), 2);
  ExpectGroups(2, 2, {cast.variable.id()});
}

TEST_F(Fusion, ConcatFusesOnBothSides) {
  Multiply(Concat(Subtract(a, b), Matrix(2), 0), Matrix(kRows + 2));
  ExpectGroups(1, 1);
}

TEST_F(Fusion, ViewsFuseWithTheirReader) {
  const Value column = Reshape(Row(), {kColumns, 1});
  Max(BroadcastTo(column, {kColumns, kRows}), Transpose(a, {1, 0}));
  ExpectGroups(1, 1);
}

TEST_F(Fusion, NoGroupFormsAroundAnOpaqueOp) {
  const Value early = Multiply(a, b);
  Subtract(early, OpaqueCopy(early));
  ExpectGroups(3, 3);
}

TEST_F(Fusion, CrossedPathsThroughOpaqueOpsMakeNoCycle) {
  const Value p = Multiply(a, b);
  const Value q = Max(a, c);
  Subtract(p, OpaqueCopy(q));
  Subtract(q, OpaqueCopy(p));
  const frontend::Program program = Build();
  ExpectRightValues(program, {}, {"OpFusionPass", "FusionMergePass"});
  ExpectRightValues(program, {}, {});
}

TEST_F(Fusion, AFetchedValueMayBeReadTransposed) {
  const Value square = Multiply(Matrix(kColumns), Matrix(kColumns));
  Subtract(square, Transpose(square, {1, 0}));
  const frontend::Program program = Build();
  ExpectRightValues(program, {square.variable.id()}, {"OpFusionPass", "FusionMergePass"});
  ExpectRightValues(program, {square.variable.id()}, {});
}

// One kernel computes `shared` in three sweeps, and may keep it for the later ones only.
TEST_F(Fusion, AValueIsNotReadBeforeItIsKept) {
  const Shape shape = {Symbol(kRows), Symbol(kColumns)};
  const Value x = Input(shape);
  const Value shared = Add(Multiply(x, x), Input(shape));
  const Value peak = ReduceMax(shared, 0, /*keep_dim=*/true);
  const Value stack = BroadcastTo(shared, {3, shape[0], shape[1]});
  Add(stack, peak);
  ExpectRightValues(Build(), {stack.variable.id()}, {});
}

/// Grows a program by random ops on the values that it has so far. Odd seeds give symbolic shapes.
class RandomProgram : public CheckedProgram {
 public:
  explicit RandomProgram(int seed) : CheckedProgram(seed) {
    const Ints extents = {1, 2, 3, 6, 8, 17, 35};
    Shape shape(1 + Below(3));
    for (Dim& extent : shape) {
      const int64_t value = extents[Below(extents.size())];
      extent = seed % 2 == 1 && Below(3) != 0 ? Symbol(value) : value;
    }
    usable_ = {Input(shape), Input(shape)};
    for (int ops = 3 + Below(10); ops > 0; --ops) {
      const Value value = Grow(usable_[usable_.size() - 1 - Below(std::min(usable_.size(), 3UL))]);
      if (Below(5) == 0) fetched_.insert(value.variable.id());
      // These limits keep every sum and product exact in float32, and the test quick.
      const auto is_small = [](double element) { return std::abs(element) < 1000; };
      if (std::ranges::all_of(value.elements, is_small) && value.elements.size() < 8000) {
        usable_.push_back(value);
      }
    }
  }

  const frontend::IdSet& fetched() const { return fetched_; }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }

  /// An earlier value that stretches to the shape of `x`, or else `x`.
  Value PartnerOf(const Value& x) {
    const auto stretches = [](const Dim& from, const Dim& to) { return from == to || from == 1; };
    for (size_t attempt = 0; attempt < usable_.size(); ++attempt) {
      const Value& y = usable_[Below(usable_.size())];
      const Shape& shape = y.variable.shape();
      if (shape.size() <= x.shape.size() &&
          std::equal(shape.rbegin(), shape.rend(), x.variable.shape().rbegin(), stretches)) {
        return y;
      }
    }
    return x;
  }

  Value Grow(const Value& x) {
    const int axis = Below(x.shape.size());
    const Value y = PartnerOf(x);
    const bool coin = Below(2) == 0;
    std::vector<int> order(x.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    Shape shape = x.variable.shape();
    switch (Below(13)) {
      case 0: return Multiply(x, y);
      case 1: return Subtract(y, x);
      case 2: return Subtract(x, ReduceMax(x, axis, /*keep_dim=*/true));
      case 3: return ReduceSum(x, axis, coin);
      case 4: return ReduceMax(x, axis, coin);
      case 5: return Transpose(x, order);
      case 6: return Reverse(x, axis);
      case 7: return Slice(x, axis, Below(x.shape[axis]), coin ? 2 : -1);
      case 8: return Concat(x, y.variable.shape() == shape ? y : x, axis);
      case 9: std::ranges::shuffle(shape, random_); return Reshape(x, shape);
      case 10: return Reshape(x, {shape[axis], -1});
      case 11: shape.insert(shape.begin(), 3); return BroadcastTo(x, shape);
      default: return Add(x, y);
    }
  }

  std::vector<Value> usable_;
  frontend::IdSet fetched_;
};

TEST(RandomFusion, AgreesWithPlainLoops) {
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(Str("seed ", seed));
    RandomProgram random(seed);
    const frontend::Program program = random.Build();
    random.ExpectRightValues(program, random.fetched(), {"OpFusionPass", "FusionMergePass"});
    random.ExpectRightValues(program, random.fetched(), {});
  }
}

}  // namespace
}  // namespace cinn::testing
