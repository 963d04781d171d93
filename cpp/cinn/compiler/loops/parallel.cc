// The iterations of a loop are independent if each writes elements of its own, and none reads what
// an earlier one has written. All can then read the initial values.
#include <algorithm>

#include "cinn/compiler/loops/if_conversion.h"
#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/batching/end_checks.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/ir/symbol.h"
#include "cinn/kernel/kernel.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;
using ir::Expr;
using ops::Placement;

/// The ops of a body as primitives, with masks in place of its branches.
Program Straightened(const Program& body) {
  const IdSet outputs = IdsOf(body.outputs());
  return pass::Decompose(WithoutBranches(body, outputs, {}), outputs,
                         [](const Operation& op) { return !op.def->value; });
}

class LoopAnalysis {
 public:
  explicit LoopAnalysis(const Operation& loop)
      : loop_(loop),
        counter_(loop.symbols[0]),
        body_(Straightened(loop.regions[0])),
        updates_(loop.regions[0].outputs().size()) {}

  /// Nothing is appended unless the loop can be replaced.
  Variables Replace(pass::Rewriter& b) {
    std::optional<Operation> map = AsMap();
    if (!map || !AreIndependent({})) return {};
    Builder trial;
    for (const Variable& operand : loop_.inputs) trial.Assume(operand);
    try {
      Append(trial, *map);
    } catch (const Error&) {
      return {};  // The loop is sure to fail, and is the one to say in which iteration.
    }
    return Append(b, std::move(*map));
  }

  bool CanRunInside(const Expr& counter) {
    if (!AsMap() || !AreIndependent(counter)) return false;
    const auto is_in_order = [&](const ir::Index& index) {
      return index.empty() || std::none_of(index.begin(), index.end() - 1,
                                           [&](const Dim& at) { return Mentions(at, counter_); });
    };
    return std::ranges::all_of(readings_, is_in_order, &kernel::Reading::index) &&
           std::ranges::all_of(updates_, is_in_order,
                               [](const Instruction& op) { return WrittenBy(*op); });
  }

 private:
  Operation MapOf(const Variables& rows) const {
    const Program needed = pass::KeepNeeded({{}, plain_}, IdsOf(rows));
    return {.def = &FindOp("map"),
            .inputs = loop_.inputs,
            .symbols = {counter_},
            .regions = {{body_.GetInputs(), needed.instructions(), rows}}};
  }

  /// It gives what each update writes, and its mask.
  std::optional<Operation> AsMap() {
    if (!SortOps()) return {};
    Variables rows;
    for (const Instruction& update : updates_)
      rows.insert(rows.end(), update->inputs.begin() + 1, update->inputs.end());
    Operation map = MapOf(rows);
    for (const Instruction& assertion : assertions_) rows.push_back(assertion->inputs[0]);
    if (!ops::CanBeAnAxis(map) || !ops::CanBeAnAxis(MapOf(rows))) return {};
    try {
      readings_ = kernel::ReadingsOf(plain_, rows);
    } catch (const kernel::TooComplex&) {
      return {};
    }
    return map;
  }

  /// Gives whether each carried value is changed by one update, whose result nothing else reads.
  bool SortOps() {
    const Variables& outputs = loop_.regions[0].outputs();
    const IdSet results = IdsOf(outputs);
    for (const Instruction& op : body_.instructions()) {
      if (std::ranges::any_of(op->inputs,
                              [&](const Variable& x) { return results.contains(x.id()); }))
        return false;
      if (op->op_type() == "require") {
        if (!CanCheckAtEnds(*op, counter_)) return false;
        checks_.push_back(op);
      } else if (op->op_type() == "assert_true" && op->inputs[0].rank() == 0) {
        assertions_.push_back(op);
      } else if (op->has_effects()) {
        return false;
      } else if (op->op_type() == "update") {
        const size_t i =
            std::ranges::find(outputs, op->output().id(), &Variable::id) - outputs.begin();
        if (i == outputs.size() || op->inputs[0].id() != body_.GetInputs()[i].id() || !OverAll(*op))
          return false;
        updates_[i] = op;
      } else {
        plain_.push_back(op);
      }
    }
    return std::ranges::count(updates_, nullptr) == 0;
  }

  /// What `update` writes in all iterations, if it moves evenly along one axis.
  std::optional<Placement> OverAll(const Operation& update) const {
    Placement all = Placement::Of(update);
    const auto varies = [&](const Dim& size) { return Mentions(size, counter_); };
    if (std::ranges::count_if(all.starts, varies) != 1) return {};
    const auto moving = std::ranges::find_if(all.starts, varies);
    const ir::Division parts = Divide(*moving, Dim::Of(counter_));
    *moving = parts.remainder;
    all.axes.insert(all.axes.begin(), moving - all.starts.begin());
    all.steps.insert(all.steps.begin(), parts.quotient);
    if (varies(*moving) || std::ranges::any_of(all.steps, varies) ||
        std::ranges::any_of(all.shape, varies))
      return {};
    return all;
  }

  /// With `outer`, the counter of a loop that is to go around this one, an earlier iteration may
  /// run later. So it must not read what a later one writes either.
  bool AreIndependent(const Expr& outer) const {
    ir::ExprMap earlier = {{counter_, ir::RunTimeSize("earlier", Dim::Of(counter_))}};
    if (outer.defined()) earlier.emplace(outer, ir::RunTimeSize("any other", LimitOf(outer)));
    const auto before = [&](ir::Index index) {
      for (Dim& position : index) position = Substitute(position, earlier);
      return index;
    };
    return std::ranges::all_of(updates_, [&](const Instruction& update) {
      const Variable& carried = update->inputs[0];
      const ir::Index written = WrittenBy(*update);
      const auto is_apart = [&](const kernel::Reading& read) {
        return read.variable.id() != carried.id() ||
               (kernel::ProvablyApart(read.index, before(written), carried.shape()) &&
                (!outer.defined() ||
                 kernel::ProvablyApart(before(read.index), written, carried.shape())));
      };
      return is_apart({carried, written}) && std::ranges::all_of(readings_, is_apart);
    });
  }

  Variables Append(Builder& b, Operation map) const {
    for (const Instruction& check : checks_) CheckAtEnds(b, *check, counter_);
    // A kernel that writes in place gives nothing else, so each assertion has a pass of its own.
    for (const Instruction& assertion : assertions_) {
      const Variable holds = b.Op("reduce_all", b.Append(MapOf(assertion->inputs)));
      b.Append("assert_true", {holds}, assertion->attributes, {}, assertion->origin);
    }
    const Variables rows = b.Append(std::move(map));
    Variables results;
    auto row = rows.begin();
    for (const Instruction& update : updates_) {
      Variables operands = {loop_.inputs[results.size()]};
      while (operands.size() < update->inputs.size()) operands.push_back(*row++);
      results.push_back(b.Append("update", operands,
                                 OverAll(*update).value_or(Placement()).attributes(), {},
                                 update->origin)[0]);
    }
    return results;
  }

  const Operation& loop_;
  Expr counter_;
  Program body_;
  std::vector<Instruction> updates_;  // For each carried value.
  std::vector<Instruction> checks_;
  std::vector<Instruction> assertions_;
  std::vector<Instruction> plain_;
  std::vector<kernel::Reading> readings_;
};

}  // namespace

ir::Index WrittenBy(const Operation& update) {
  const Placement placement = Placement::Of(update);
  ir::Index index;
  for (const Dim& length : placement.shape)
    index.push_back(length == 1 ? 0
                                : Dim::Of(ir::MakeAxis(static_cast<int>(index.size()), length)));
  return placement.PositionIn(update.inputs[0].shape(), index);
}

bool CanRunInside(const Operation& loop, const Expr& counter) {
  return LoopAnalysis(loop).CanRunInside(counter);
}

Program ParallelizeLoops(const Program& program, const IdSet& fetched) {
  if (!pass::HasOneOf(program, {"for"})) return program;
  return pass::Rewriter::Run(program, fetched, [](pass::Rewriter& b, const Operation& op) {
    const bool is_candidate =
        op.op_type() == "for" && op.symbols.size() == 1 && !op.outputs.empty();
    return is_candidate ? LoopAnalysis(op).Replace(b) : Variables();
  });
}

}  // namespace cinn::compiler
