#include "cinn/compiler/loops/independence.h"

#include <algorithm>
#include <unordered_map>

#include "cinn/compiler/loops/loops.h"
#include "cinn/compiler/loops/sources.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"
#include "cinn/kernel/kernel.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// Each pair takes a proof, so this bounds the time for one array.
constexpr size_t kMostAccesses = 48;

/// Follows one carried value through the body, and finds the elements of it that are touched.
class Tracker {
 public:
  explicit Tracker(Carried kind) : kind_(kind) {}

  /// Gives the versions of the value in `region`, given those among its inputs.
  IdSet Follow(const Program& region, IdSet versions) {
    std::unordered_map<std::string, std::vector<Instruction>> views;  // The ops that give each.
    const auto is_version = [&](const Variable& x) { return versions.contains(x.id()); };
    IdSet magnitudes;
    Tests tests;
    const auto read = [&](const Variable& x) {
      if (const auto view = views.find(x.id()); view != views.end()) Read(view->second, x);
    };
    for (const Instruction& op : region.instructions()) {
      if (kind_ == Carried::kArray && op->def->is_view && op->def->value &&
          op->inputs.size() == 1 &&
          (is_version(op->inputs[0]) || views.contains(op->inputs[0].id()))) {
        std::vector<Instruction> chain;
        if (!is_version(op->inputs[0])) chain = views.at(op->inputs[0].id());
        chain.push_back(op);
        for (const Variable& result : op->outputs) views[result.id()] = chain;
        continue;
      }
      std::ranges::for_each(op->inputs, read);
      if (op->op_type() == "abs") magnitudes.insert(op->output().id());
      if (IsExtreme() && Compares(*op, versions, magnitudes, tests)) continue;
      if (std::ranges::none_of(op->inputs, is_version)) continue;
      if (!op->regions.empty()) {
        FollowRegions(*op, versions);
      } else if (kind_ == Carried::kArray ? Writes(op, versions) : Combines(*op, versions)) {
        versions.insert(op->output().id());
      } else {
        is_lost_ = true;
      }
    }
    for (const Variable& output : region.outputs()) {
      read(output);
      is_lost_ |= tests.contains(output.id());
    }
    return versions;
  }

  /// `earlier` renames the counter, and the symbols that an iteration defines, to those of one that
  /// comes before.
  bool AreApart(const ir::ExprMap& earlier, const Shape& shape) const {
    if (is_lost_) return false;
    const auto is_apart_from_earlier = [&](const ir::Index& now, ir::Index before) {
      for (Dim& position : before) position = Substitute(position, earlier);
      return kernel::ProvablyApart(now, before, shape);
    };
    return std::ranges::all_of(writes_, [&](const ir::Index& write) {
      return std::ranges::all_of(accesses_, [&](const ir::Index& other) {
        return is_apart_from_earlier(write, other) &&
               (other == write || is_apart_from_earlier(other, write));
      });
    });
  }

 private:
  /// For each test of whether a candidate beats a version: the ids of those two.
  using Tests = std::unordered_map<std::string, std::pair<std::string, std::string>>;

  bool IsExtreme() const { return kind_ == Carried::kMax || kind_ == Carried::kMin; }

  /// Gives whether `op` is such a test, or the choice that it makes. It may have no other use.
  bool Compares(const Operation& op, IdSet& versions, const IdSet& magnitudes, Tests& tests) {
    const Variables& x = op.inputs;
    if (std::ranges::any_of(x, [&](const Variable& one) { return tests.contains(one.id()); })) {
      const bool chooses = op.op_type() == "select" && tests.contains(x[0].id()) &&
                           tests.at(x[0].id()) == std::pair(x[1].id(), x[2].id());
      chooses ? void(versions.insert(op.output().id())) : void(is_lost_ = true);
      return true;
    }
    if (!pass::IsOneOf(op, {"greater_than", "less_than"}) || op.output().rank() != 0) return false;
    const size_t candidate = (op.op_type() == "greater_than") == (kind_ == Carried::kMax) ? 0 : 1;
    if (Among(op, versions) != uint64_t{1} << (1 - candidate) ||
        (x[0].type().is_float() && !magnitudes.contains(x[candidate].id())))
      return false;
    tests[op.output().id()] = {x[candidate].id(), x[1 - candidate].id()};
    return true;
  }

  void Note(std::vector<ir::Index>& list, const ir::Index& index) {
    if (!is_lost_ && std::ranges::count(list, index) == 0) list.push_back(index);
    is_lost_ |= list.size() > kMostAccesses;
  }

  void Read(const std::vector<Instruction>& views, const Variable& value) {
    try {
      for (const kernel::Reading& reading : kernel::ReadingsOf(views, {value}))
        Note(accesses_, reading.index);
    } catch (const kernel::TooComplex&) {
      is_lost_ = true;
    }
  }

  /// Which operands are versions, as bits.
  static uint64_t Among(const Operation& op, const IdSet& versions) {
    uint64_t bits = 0;
    for (size_t i = op.inputs.size(); i-- > 0;)
      bits = 2 * bits + (versions.contains(op.inputs[i].id()) ? 1 : 0);
    return bits;
  }

  bool Writes(const Instruction& op, const IdSet& versions) {
    if (op->op_type() != "update" || Among(*op, versions) != 0b1) return false;
    Note(writes_, WrittenBy(*op));
    Note(accesses_, WrittenBy(*op));
    return true;
  }

  bool Combines(const Operation& op, const IdSet& versions) const {
    if (op.outputs.size() != 1 || op.output().rank() != 0) return false;
    const uint64_t operands = Among(op, versions);
    if (op.op_type() == "select") return operands == 0b110;
    if (IsExtreme())
      return op.op_type() == (kind_ == Carried::kMax ? "max" : "min") &&
             op.output().type().is_integer();
    if (op.op_type() == "elementwise_add") return operands != 0b11;
    return pass::IsOneOf(op, {"subtract", "identity"}) && operands == 0b1;
  }

  /// A result must be a version whichever way the op runs, or never.
  void FollowRegions(const Operation& op, IdSet& versions) {
    const std::span passed = ops::PassedOperands(op);
    std::vector<size_t> ways(op.outputs.size());
    for (size_t i = 0; ops::IsLoop(op) && i < ways.size(); ++i)
      ways[i] += versions.count(passed[i].id());
    for (const Program& region : op.regions) {
      IdSet inputs;
      for (size_t i = 0; i < passed.size(); ++i) {
        if (versions.contains(passed[i].id())) inputs.insert(region.GetInputs()[i].id());
      }
      const IdSet inner = Follow(region, std::move(inputs));
      for (size_t i = 0; i < ways.size(); ++i) ways[i] += inner.count(region.outputs()[i].id());
    }
    for (size_t i = 0; i < ways.size(); ++i) {
      is_lost_ |= ways[i] == 1;
      if (ways[i] == 2) versions.insert(op.outputs[i].id());
    }
  }

  Carried kind_;
  bool is_lost_ = false;  // It is used in a way that could tie iterations together.
  std::vector<ir::Index> writes_;
  std::vector<ir::Index> accesses_;
};

bool HasNoOrder(const Operation& op) {
  if (op.def->is_random) return false;
  return !op.def->has_effects || pass::IsOneOf(op, {"require", "assert_true"}) ||
         (NeverReturns(op) && op.inputs.empty());
}

ir::ExprMap InEarlierIteration(const Operation& loop) {
  ir::ExprMap earlier = {{loop.symbols[0], ir::RunTimeSize("earlier", Dim::Of(loop.symbols[0]))}};
  ForEachOp(loop, [&](const Operation& op) {
    for (const ir::Expr& symbol : op.symbols) {
      const std::string name = Str("earlier ", symbol.name());
      std::optional<Dim> limit = LimitOf(symbol);
      if (limit) limit = Substitute(*limit, earlier);
      earlier.emplace(symbol,
                      IsSignedSymbol(symbol) ? ir::RunTimeInteger(name) : RunTimeSize(name, limit));
    }
  });
  return earlier;
}

std::vector<Carried> KindsFor(const TensorType& value) {
  if (ElementCount(value.shape) != 1) return {Carried::kArray};
  if (value.rank() != 0 || value.type.is_bool() || value.type.is_half()) return {};
  if (value.type.is_float()) return {Carried::kMax, Carried::kMin};
  return {Carried::kSum, Carried::kMax, Carried::kMin};
}

}  // namespace

std::optional<std::vector<Carried>> IndependenceOf(const Operation& loop) {
  bool suits = loop.op_type() == "for" && loop.symbols.size() == 1;
  if (suits) ForEachOp(loop, [&](const Operation& op) { suits &= HasNoOrder(op); });
  if (!suits) return {};
  const Program& body = loop.regions[0];
  const ir::ExprMap earlier = InEarlierIteration(loop);
  const auto is = [&](size_t number, Carried kind) {
    Tracker tracker(kind);
    const IdSet versions = tracker.Follow(body, {body.GetInputs()[number].id()});
    for (size_t i = 0; i < loop.outputs.size(); ++i) {
      if (versions.contains(body.outputs()[i].id()) != (i == number)) return false;
    }
    return tracker.AreApart(earlier, loop.outputs[number].shape());
  };
  std::vector<Carried> kinds;
  for (const Variable& result : loop.outputs) {
    const std::vector<Carried> possible = KindsFor(*result);
    const auto kind =
        std::ranges::find_if(possible, [&](Carried one) { return is(kinds.size(), one); });
    if (kind == possible.end()) return {};
    kinds.push_back(*kind);
  }
  return kinds;
}

}  // namespace cinn::compiler
