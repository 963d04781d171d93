// Moves ops across the boundary of a region: constants and views in, and loop invariants out.
#include <algorithm>

#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph::ops;
using Values = std::unordered_map<std::string, Variable>;

bool HasRegions(const Program& program) {
  return std::ranges::any_of(program.instructions(),
                             [](const Instruction& op) { return !op->regions.empty(); });
}

/// Builds the regions of an op again, with other operands.
class RegionEditor {
 public:
  explicit RegionEditor(const Operation& op)
      : op_(op), carried_(IsLoop(op) ? op.outputs.size() : 0), bodies_(op.regions.size()) {
    const std::span passed = PassedOperands(op);
    passed_.assign(passed.begin(), passed.end());
    for (size_t r = 0; r < bodies_.size(); ++r) {
      bodies_[r].builder.Assume(op.regions[r]);
      bodies_[r].inputs = op.regions[r].GetInputs();
    }
  }

  size_t carried() const { return carried_; }
  Builder& builder(size_t region) { return bodies_[region].builder; }

  /// The input of `region` that takes the outer value `operand`.
  Variable Pass(size_t region, const Variable& operand) {
    const size_t position = std::ranges::find(passed_.begin() + static_cast<int64_t>(carried_),
                                              passed_.end(), operand.id(), &Variable::id) -
                            passed_.begin();
    if (position == passed_.size()) {
      passed_.push_back(operand);
      for (Body& body : bodies_)
        body.inputs.push_back(body.builder.CreateInput(operand.type(), operand.shape()));
    }
    return bodies_[region].inputs[position];
  }

  /// Has `region` read `value` in place of its own `old`.
  void Replace(size_t region, const Variable& old, const Variable& value) {
    bodies_[region].replaced[old.id()] = value;
  }

  void Drop(const Instruction& op) {
    for (Program& region : op_.regions) {
      std::vector<Instruction> ops = region.instructions();
      std::erase(ops, op);
      region = {region.GetInputs(), std::move(ops), region.outputs()};
    }
  }

  Variables AppendTo(Builder& outer) && {
    std::vector<IdSet> read(bodies_.size());
    Operation op = op_;
    for (size_t r = 0; r < bodies_.size(); ++r) {
      op.regions[r] = Finish(bodies_[r], op_.regions[r]);
      read[r] = IdsOf(op.regions[r].outputs());
      for (const Instruction& inner : op.regions[r].instructions())
        read[r].merge(IdsOf(inner->inputs));
    }
    op.inputs.resize(op.inputs.size() - PassedOperands(op_).size());
    std::vector<Variables> inputs(bodies_.size());
    for (size_t i = 0; i < passed_.size(); ++i) {
      bool is_read = i < carried_;
      for (size_t r = 0; r < bodies_.size(); ++r)
        is_read |= read[r].contains(bodies_[r].inputs[i].id());
      if (!is_read) continue;
      op.inputs.push_back(passed_[i]);
      for (size_t r = 0; r < bodies_.size(); ++r) inputs[r].push_back(bodies_[r].inputs[i]);
    }
    for (size_t r = 0; r < bodies_.size(); ++r)
      op.regions[r] = {inputs[r], op.regions[r].instructions(), op.regions[r].outputs()};
    return outer.Append(std::move(op));
  }

 private:
  struct Body {
    Builder builder;  // It holds the ops that come before the region's own.
    Variables inputs;
    Values replaced;
  };

  static Program Finish(Body& body, const Program& original) {
    const auto replace = [&](Variables& variables) {
      for (Variable& variable : variables) {
        if (body.replaced.contains(variable.id())) variable = body.replaced.at(variable.id());
      }
    };
    std::vector<Instruction> ops = body.builder.TakeInstructions();
    std::ranges::copy(original.instructions(), std::back_inserter(ops));
    for (Instruction& op : ops) {
      op = std::make_shared<Operation>(*op);
      replace(op->inputs);
    }
    Variables outputs = original.outputs();
    replace(outputs);
    return {{}, KeepNeeded({{}, ops}, IdsOf(outputs)).instructions(), outputs};
  }

  Operation op_;
  size_t carried_;
  Variables passed_;
  std::vector<Body> bodies_;
};

class Sinker {
 public:
  explicit Sinker(const Program& program) {
    for (const Instruction& op : program.instructions()) {
      for (const auto [operand, result] : OverwritesOf(*op))
        changed_.merge(graph::IdsOf({op->inputs[operand], op->outputs[result]}));
    }
  }

  Variables operator()(Rewriter& b, const Operation& op) const {
    if (op.regions.empty()) return {};
    RegionEditor editor(op);
    const std::span passed = PassedOperands(op);
    for (size_t r = 0; r < op.regions.size(); ++r) {
      for (size_t i = editor.carried(); i < passed.size(); ++i) {
        if (SinkableProducer(b, passed[i]) != nullptr)
          editor.Replace(r, op.regions[r].GetInputs()[i],
                         Sunk(b, editor, r, passed[i], kLongestChain));
      }
    }
    return std::move(editor).AppendTo(b);
  }

 private:
  static constexpr int kLongestChain = 8;

  /// A view of a value that is changed in place stays outside, or the whole value would be copied.
  /// So does a transpose of anything but a constant, since a copy is quicker to read many times.
  const Operation* SinkableProducer(const Rewriter& b, const Variable& value) const {
    const Operation* op = b.Producer(value);
    if (op == nullptr || !op->def->is_view || op->outputs.size() != 1) return nullptr;
    if (op->inputs.empty()) return op;
    const Operation* root = op;
    while (root != nullptr && root->def->is_view && !root->inputs.empty())
      root = b.Producer(root->inputs[0]);
    const bool is_constant = root != nullptr && root->def->is_view;
    const bool stays = changed_.contains(op->inputs[0].id()) ||
                       (op->op_type() == "transpose" && !is_constant) ||
                       ElementCount(value.shape()) == 1;
    return stays ? nullptr : op;
  }

  Variable Sunk(const Rewriter& b, RegionEditor& editor, size_t region, const Variable& value,
                int depth) const {
    const Operation* producer = SinkableProducer(b, value);
    if (producer == nullptr || depth == 0) return editor.Pass(region, value);
    Operation copy = *producer;
    for (Variable& operand : copy.inputs) operand = Sunk(b, editor, region, operand, depth - 1);
    return editor.builder(region).Append(std::move(copy))[0];
  }

  IdSet changed_;
};

/// It may run before the loop, even if the body never does.
bool IsSafeToHoist(const Operation& op, const std::vector<ir::Expr>& inner_symbols) {
  const auto is_inner = [&](const ir::Expr& s) {
    return std::ranges::count(inner_symbols, s) != 0;
  };
  return IsPure(op) && !op.def->is_routine() && !op.def->hides_routine && !op.def->checks_indices &&
         op.def->overwrites == nullptr && std::ranges::none_of(OwnSymbolsIn(op), is_inner) &&
         Infer(op).requirements.empty();
}

/// Storing a result that is larger than its operands may cost more than computing it again.
bool SavesWork(const Operation& op) {
  double largest = 0;
  for (const Variable& operand : op.inputs)
    largest = std::max(largest, Estimate(ElementCount(operand.shape())));
  const Dim size = ElementCount(op.output().shape());
  return op.def->is_view ? size == 1 && largest > 1 : Estimate(size) <= largest;
}

Variable HasNoIteration(Builder& b, const Operation& loop) {
  if (!loop.def->counts) return b.Op("logical_not", {loop.inputs[0]});
  return b.ValueOf(ir::OneIfNegative(CountOf(loop) - 1), Bool());
}

Variables Hoist(Rewriter& b, const Operation& loop) {
  if (!IsLoop(loop)) return {};
  const Program& body = loop.regions[0];
  RegionEditor editor(loop);
  Values outside;  // For the values that do not change.
  for (size_t i = editor.carried(); i < loop.inputs.size(); ++i)
    outside[body.GetInputs()[i].id()] = loop.inputs[i];
  std::vector<ir::Expr> inner_symbols = loop.symbols;
  bool is_first_effect = true;  // Only then can an assertion move and keep its turn.
  for (const Instruction& op : body.instructions()) {
    std::ranges::copy(op->symbols, std::back_inserter(inner_symbols));
    const auto is_invariant = [&](const Variable& x) { return outside.contains(x.id()); };
    if (is_first_effect && op->op_type() == "assert_true" && is_invariant(op->inputs[0])) {
      b.Again(*op, {b.LogicalOr(outside.at(op->inputs[0].id()), HasNoIteration(b, loop))});
      editor.Drop(op);
      continue;
    }
    is_first_effect &= !op->has_effects();
    if (!std::ranges::all_of(op->inputs, is_invariant) || !IsSafeToHoist(*op, inner_symbols))
      continue;
    Variables operands;
    for (const Variable& operand : op->inputs) operands.push_back(outside.at(operand.id()));
    const Variables results = b.Again(*op, operands);
    for (size_t i = 0; i < results.size(); ++i) {
      outside[op->outputs[i].id()] = results[i];
      if (SavesWork(*op)) editor.Replace(0, op->outputs[i], editor.Pass(0, results[i]));
    }
  }
  return std::move(editor).AppendTo(b);
}

}  // namespace

// Outermost first, so that a constant goes all the way down.
Program SinkIntoRegions(const Program& program, const IdSet& fetched) {
  if (!HasRegions(program)) return program;
  return RewriteRegions(Rewriter::Run(program, fetched, Sinker(program)), SinkIntoRegions);
}

Program HoistInvariants(const Program& program, const IdSet& fetched) {
  return HasRegions(program) ? Rewriter::Run(program, fetched, Hoist) : program;
}

}  // namespace cinn::pass
