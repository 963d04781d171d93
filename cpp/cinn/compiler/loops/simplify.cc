// Constant propagation and copy propagation through regions. A tracer gives them many values that
// never change, such as flags and tags, and branches that only test those.
#include <algorithm>
#include <array>

#include "cinn/compiler/loops/if_conversion.h"
#include "cinn/compiler/loops/loops.h"
#include "cinn/compiler/loops/sources.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/replay.h"
#include "cinn/kernel/evaluate.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;
using ir::Expr;
using pass::Rewriter;

Variable Fill(Builder& b, const Expr& constant) {
  return ops::Fill(b, {}, constant.constant(), constant.type());
}

/// Only integers and bools are folded, so that the bits of a float stay those of a kernel.
Variables Folded(Rewriter& b, const Operation& op) {
  if (op.inputs.empty() || op.outputs.size() != 1 || op.output().rank() != 0 ||
      op.output().type().is_float() || !pass::IsPure(op))
    return {};
  std::vector<kernel::Elements> operands;
  for (const Variable& operand : op.inputs) {
    operands.push_back({ConstantOf(b.Producer(operand))});
    if (!operands.back()[0].defined()) return {};
  }
  const auto results = kernel::Evaluate(op, std::move(operands));
  return results && (*results)[0][0].is_constant() ? Variables{Fill(b, (*results)[0][0])}
                                                   : Variables();
}

/// The operand that a copy, a choice or a logical op is sure to give.
Variables Decided(const Rewriter& b, const Operation& op) {
  const Variables& x = op.inputs;
  const auto constant = [&](size_t i) { return ConstantOf(b.Producer(x[i])); };
  const auto is = [&](size_t i, bool value) { return constant(i) == ir::Const(Bool(), value); };
  std::optional<size_t> given;
  if (op.op_type() == "identity") {
    given = 0;
  } else if (op.op_type() == "select") {
    if (is(1, true) && is(2, false)) given = 0;
    if (is(0, false)) given = 2;
    if (is(0, true) || x[1].id() == x[2].id() ||
        (constant(1).defined() && constant(1) == constant(2)))
      given = 1;
  } else if (const bool is_or = pass::IsOneOf(op, {"logical_or", "bitwise_or"});
             is_or || pass::IsOneOf(op, {"logical_and", "bitwise_and"})) {
    if (is(0, is_or) || is(1, !is_or)) given = 0;
    if (is(1, is_or) || is(0, !is_or)) given = 1;
  }
  const bool fits = given && TensorType(*x[*given]) == *op.output();
  return fits ? Variables{x[*given]} : Variables();
}

/// Has a region make some of its inputs itself. Others that nothing reads take their places.
class InputEditor {
 public:
  explicit InputEditor(const Program& region) : region_(region), inputs_(region.GetInputs()) {
    names_.Assume(region);
  }

  void SetToConstant(size_t input, const Expr& constant) {
    Set(input,
        {&FindOp("fill_constant"),
         {},
         {attr::kShape(), attr::kValue(constant.constant()), attr::kDtype(constant.type())}});
  }
  void SetToInput(size_t input, size_t other) {
    Set(input, {&FindOp("identity"), {inputs_[other]}});
  }
  void SetToNewInput(size_t input) {
    inputs_.push_back(names_.NewVariable(*inputs_[input]));
    SetToInput(input, inputs_.size() - 1);
  }

  Program Finish() && {
    std::ranges::copy(region_.instructions(), std::back_inserter(ops_));
    return {std::move(inputs_), std::move(ops_), region_.outputs()};
  }

 private:
  void Set(size_t input, Operation op) {
    op.outputs = {std::exchange(inputs_[input], names_.NewVariable(*inputs_[input]))};
    ops_.push_back(std::make_shared<Operation>(std::move(op)));
  }

  const Program& region_;
  Builder names_;
  Variables inputs_;
  std::vector<Instruction> ops_;
};

class Simplifier {
 public:
  explicit Simplifier(const Program& program) {
    for (const Instruction& outer : program.instructions()) {
      ForEachOp(*outer, [&](const Operation& op) {
        for (const Expr& symbol : op.symbols) ++definitions_[symbol];
      });
    }
  }

  /// One round. What it makes useless stays for PruneRegions.
  Program Run(const Program& program, const IdSet& fetched, const Checked& outer) const {
    std::vector<Instruction> ops = program.instructions();
    std::erase_if(ops, [&](const Instruction& op) {
      const auto is_checked = [&](const Dim& formula) { return outer.contains(formula.expr()); };
      return op->op_type() == "require" &&
             std::ranges::all_of((*op)[attr::kNonNegative], is_checked);
    });
    const Checked checked = CheckedIn(program, outer);
    const auto rule = [&](Rewriter& b, const Operation& op) {
      if (!op.regions.empty()) return WithRegions(b, op, checked);
      // An op without results goes if anything is built in its place.
      if (op.op_type() == "assert_true" && ConstantOf(b.Producer(op.inputs[0])) == ir::True())
        Fill(b, ir::True());
      const Variables folded = Folded(b, op);
      return folded.empty() ? Decided(b, op) : folded;
    };
    return Rewriter::Run({program.GetInputs(), std::move(ops)}, fetched, rule);
  }

 private:
  /// A region may give any of its values, so it needs no copy that only keeps an id.
  Program InRegion(const Program& region, const Checked& checked) const {
    const Program simple = Run(region, IdsOf(region.outputs()), checked);
    Variables outputs = simple.Find(IdList(region.outputs()));
    for (size_t i = simple.size(); i-- > 0;) {
      if (simple[i]->op_type() != "identity") continue;
      for (Variable& output : outputs) {
        if (output.id() == simple[i]->output().id()) output = simple[i]->inputs[0];
      }
    }
    return {region.GetInputs(), pass::KeepNeeded(simple, IdsOf(outputs)).instructions(), outputs};
  }

  /// Tells a region which of its inputs are constants, and which are the same.
  static Program WithKnownInputs(const Operation& op, size_t region, const Constants& constants) {
    InputEditor editor(op.regions[region]);
    const std::span passed = ops::PassedOperands(op);
    std::unordered_map<std::string, size_t> firsts;
    for (size_t i = ops::IsLoop(op) ? op.outputs.size() : 0; i < passed.size(); ++i) {
      const bool is_predicate = ops::IsBranch(op) && passed[i].id() == op.inputs[0].id();
      const Expr constant = is_predicate ? ir::Const(Bool(), region == 0) : constants(passed[i]);
      if (constant.defined()) {
        editor.SetToConstant(i, constant);
      } else if (const auto [first, is_new] = firsts.emplace(passed[i].id(), i); !is_new) {
        editor.SetToInput(i, first->second);
      }
    }
    return std::move(editor).Finish();
  }

  /// The symbols of an inlined branch last longer, so nothing else may define them.
  bool CanInline(const Operation& branch, const Program& taken) const {
    const auto is_unique = [&](const Expr& symbol) { return definitions_.at(symbol) == 1; };
    return branch.symbols.empty() &&
           std::ranges::all_of(taken.instructions(), [&](const Instruction& op) {
             return std::ranges::all_of(op->lasting_symbols(), is_unique);
           });
  }

  Variables WithRegions(Rewriter& b, Operation op, const Checked& checked) const {
    const Constants constants = [&](const Variable& x) { return ConstantOf(b.Producer(x)); };
    for (size_t r = 0; r < op.regions.size(); ++r)
      op.regions[r] = ShareSizes(InRegion(WithKnownInputs(op, r, constants), checked));
    if (!op.def->is_routine()) return b.Append(std::move(op));
    if (const Expr test = ops::IsBranch(op) ? constants(op.inputs[0]) : Expr(); test.defined()) {
      if (const Program& taken = op.regions[test.is_true() ? 0 : 1]; CanInline(op, taken)) {
        Fill(b, test);  // So the branch goes even if it has no ops and no results.
        return Replay(b, taken, ops::PassedOperands(op))
            .Append(taken.instructions())
            .Of(taken.outputs());
      }
    }
    const std::vector<Source> sources = SourcesOf(op, constants);
    if (ops::IsLoop(op)) PassUnchanged(op, sources);
    Variables results =
        CanConvert(op, checked) && IsCheapToConvert(op) ? Convert(b, op) : b.Append(std::move(op));
    for (size_t r = 0; r < results.size(); ++r) {
      if (sources[r].constant.defined()) results[r] = Fill(b, sources[r].constant);
      if (sources[r].operand.defined()) results[r] = sources[r].operand;
    }
    return results;
  }

  /// The body reads each carried value that never changes from outside instead.
  static void PassUnchanged(Operation& loop, const std::vector<Source>& sources) {
    InputEditor editor(loop.regions[0]);
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i].constant.defined()) editor.SetToConstant(i, sources[i].constant);
      if (!sources[i].operand.defined()) continue;
      editor.SetToNewInput(i);
      loop.inputs.push_back(sources[i].operand);
    }
    loop.regions[0] = std::move(editor).Finish();
  }

  std::unordered_map<Expr, int> definitions_;  // How many ops define each symbol.
};

/// Nearly every simplification lowers one of these counts, so a round that keeps them is the last.
std::array<size_t, 3> SizeOf(const Program& program) {
  std::array<size_t, 3> size{};
  for (const Instruction& outer : program.instructions()) {
    ForEachOp(*outer, [&](const Operation& op) {
      size = {size[0] + 1, size[1] + op.inputs.size(), size[2] + op.outputs.size()};
    });
  }
  return size;
}

}  // namespace

Program SimplifyRegions(const Program& program, const IdSet& fetched) {
  const auto has_regions = [](const Instruction& op) { return !op->regions.empty(); };
  if (std::ranges::none_of(program.instructions(), has_regions)) return program;
  const IdSet kept = fetched.empty() ? program.UnreadIds() : fetched;
  for (Program simple = PruneRegions(program, kept);;) {
    const auto size = SizeOf(simple);
    simple = PruneRegions(Simplifier(simple).Run(simple, kept, {}), kept);
    if (SizeOf(simple) == size) return simple;
  }
}

}  // namespace cinn::compiler
