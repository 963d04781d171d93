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
      if (std::ranges::none_of(op->inputs, is_version)) continue;
      if (!op->regions.empty()) {
        FollowRegions(*op, versions);
      } else if (kind_ == Carried::kArray ? Writes(op, versions) : Adds(*op, versions)) {
        versions.insert(op->output().id());
      } else {
        is_lost_ = true;
      }
    }
    std::ranges::for_each(region.outputs(), read);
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

  static bool Adds(const Operation& op, const IdSet& versions) {
    if (op.outputs.size() != 1 || op.output().rank() != 0) return false;
    const uint64_t operands = Among(op, versions);
    if (op.op_type() == "select") return operands == 0b110;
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

}  // namespace

std::optional<std::vector<Carried>> IndependenceOf(const Operation& loop) {
  bool suits = loop.op_type() == "for" && loop.symbols.size() == 1;
  if (suits) ForEachOp(loop, [&](const Operation& op) { suits &= HasNoOrder(op); });
  if (!suits) return {};
  const Program& body = loop.regions[0];
  const ir::ExprMap earlier = InEarlierIteration(loop);
  std::vector<Carried> kinds;
  for (const Variable& result : loop.outputs) {
    const size_t number = kinds.size();
    const bool is_sum = result.rank() == 0 && result.type().is_integer();
    if (!is_sum && ElementCount(result.shape()) == 1) return {};
    Tracker tracker(kinds.emplace_back(is_sum ? Carried::kSum : Carried::kArray));
    const IdSet versions = tracker.Follow(body, {body.GetInputs()[number].id()});
    for (size_t i = 0; i < loop.outputs.size(); ++i) {
      if (versions.contains(body.outputs()[i].id()) != (i == number)) return {};
    }
    if (!tracker.AreApart(earlier, result.shape())) return {};
  }
  return kinds;
}

}  // namespace cinn::compiler
