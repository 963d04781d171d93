#include "cinn/compiler/plan/block_steps.h"

#include <algorithm>
#include <numeric>

#include "cinn/common/interrupt.h"
#include "cinn/compiler/loops/independence.h"
#include "cinn/compiler/plan/sharing.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/random.h"
#include "cinn/ir/symbol.h"

namespace cinn::compiler {
namespace {

using namespace graph::ops;
using graph::Operation;
using graph::Variable;
using runtime::Plan;
using Buffers = std::vector<int>;

/// What all blocks of a plan share.
struct Context {
  PlanBuilder& plan;
  const std::function<void(Node&)>& added;
  std::vector<ir::Expr> defined;  // The run-time symbols that have values.
};

std::optional<PlanBuilder::Independent> AsIndependent(const Operation& loop,
                                                      const Buffers& carried) {
  const std::optional<std::vector<Carried>> kinds = IndependenceOf(loop);
  if (!kinds) return {};
  PlanBuilder::Independent independent;
  for (size_t i = 0; i < carried.size(); ++i) {
    switch ((*kinds)[i]) {
      case Carried::kArray: independent.arrays.push_back(carried[i]); break;
      case Carried::kSum: independent.reductions[carried[i]] = ir::IrNodeTy::Add; break;
      case Carried::kMax: independent.reductions[carried[i]] = ir::IrNodeTy::Max; break;
      case Carried::kMin: independent.reductions[carried[i]] = ir::IrNodeTy::Min; break;
    }
  }
  return independent;
}

class BlockWriter {
 public:
  BlockWriter(Context& context, Block& block, const Sharing& sharing, Buffers destinations)
      : context_(context),
        plan_(context.plan),
        block_(block),
        sharing_(sharing),
        destinations_(std::move(destinations)),
        buffers_(sharing.lineages().size(), -1),
        unchecked_(block.requirements) {}

  /// `is_given_up` says of each input whether nothing outside needs it afterwards.
  void Write(const Buffers& inputs, std::vector<bool> is_given_up) && {
    is_given_up_ = std::move(is_given_up);
    const size_t defined = context_.defined.size();
    CheckRequirements();
    PlaceLineages(inputs);
    for (size_t position = 0; position < block_.nodes.size(); ++position) {
      Interruptible::Poll();
      Node& node = block_.nodes[position];
      node.regions.empty() ? AddKernel(node, position) : AddRegions(node, position);
      std::ranges::copy(node.group.ops[0]->lasting_symbols(), std::back_inserter(context_.defined));
      context_.added(node);
      CheckRequirements();
    }
    MoveOutputs();
    context_.defined.resize(defined);
  }

 private:
  /// Each is checked as soon as its symbols have values, and so before any op that relies on it.
  void CheckRequirements() {
    const auto has_value = [&](const ir::Expr& symbol) {
      return !IsRunTimeSymbol(symbol) || std::ranges::count(context_.defined, symbol) != 0;
    };
    if (std::exchange(checked_symbols_, context_.defined.size()) == context_.defined.size()) return;
    std::erase_if(unchecked_, [&](const runtime::Requirement& requirement) {
      if (!std::ranges::all_of(SymbolsOf(requirement.non_negative), has_value)) return false;
      plan_.AddStep(requirement, {});
      return true;
    });
  }

  void PlaceLineages(const Buffers& inputs) {
    const std::vector<Sharing::Lineage>& lineages = sharing_.lineages();
    for (size_t i = 0; i < lineages.size(); ++i) {
      if (const std::optional<size_t> output = lineages[i].output) {
        buffers_[i] = destinations_[*output];
        plan_.buffer(buffers_[i]).has_block |= lineages[i].is_swapped;
      } else if (i < inputs.size() && !lineages[i].is_copied) {
        buffers_[i] = inputs[i];
      }
    }
    // A value that will be moved to a block is made in one, so that the two can be swapped.
    for (size_t i = 0; i < destinations_.size(); ++i) {
      const Variable& output = block_.outputs[i];
      if (buffers_[sharing_.LineageOf(output)] < 0 && HasBlock(destinations_[i]))
        plan_.buffer(BufferOf(output)).has_block = true;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (lineages[i].is_copied) Move(inputs[i], BufferOf(block_.inputs[i]), /*may_take=*/false);
    }
  }

  int BufferOf(const Variable& value) {
    const size_t lineage = sharing_.LineageOf(value);
    if (buffers_[lineage] < 0) {
      buffers_[lineage] = plan_.AddTemporary(value.id(), value.type(), value.shape());
      plan_.buffer(buffers_[lineage]).has_block |= sharing_.lineages()[lineage].is_swapped;
    }
    return buffers_[lineage];
  }

  bool HasBlock(int buffer) const { return plan_.buffer(buffer).has_block; }

  bool IsOurs(const Variable& value) const {
    const size_t number = sharing_.LineageOf(value);
    const Sharing::Lineage& lineage = sharing_.lineages()[number];
    return lineage.born >= 0 || lineage.is_copied || is_given_up_[number];
  }

  /// Whether the node at `position`, a loop or a branch, may take the block of this operand. A
  /// value that grows in a loop is then not copied in each iteration.
  bool MayTake(const Variable& operand, size_t position) {
    const Node& node = block_.nodes[position];
    const size_t output =
        std::ranges::find(destinations_, BufferOf(operand)) - destinations_.begin();
    return !node.regions.empty() && IsOurs(operand) &&
           std::cmp_equal(sharing_.lineages()[sharing_.LineageOf(operand)].last_read, position) &&
           std::ranges::count(node.group.ops[0]->inputs, operand.id(), &Variable::id) == 1 &&
           (output == destinations_.size() || sharing_.IsMoved(output));
  }

  /// A new buffer with the contents of `from`.
  int SetAside(int from, bool has_block, bool may_take) {
    const Plan::Buffer original = plan_.buffer(from);
    const int aside = plan_.AddTemporary(original.name, original.type, original.shape);
    plan_.buffer(aside).has_block |= has_block;
    Move(from, aside, may_take);
    return aside;
  }

  /// With `may_take`, nothing needs `from` afterwards.
  void Move(int from, int to, bool may_take) {
    const bool can_swap = may_take && HasBlock(from) && HasBlock(to);
    const bool has_blocks = HasBlock(from) || HasBlock(to);
    if (!has_blocks || (!can_swap && plan_.buffer(from).shape == plan_.buffer(to).shape)) {
      if (HasBlock(to)) plan_.Reserve(to);
      return plan_.AddStep(Plan::Copy{from, to}, {from, to});
    }
    // The symbols of another shape get their values only later, so `to` cannot be reserved now.
    if (!can_swap) from = SetAside(from, /*has_block=*/true, /*may_take=*/false);
    plan_.Touch(to);
    plan_.AddStep(Plan::SwapBlocks{from, to}, {from, to});
  }

  /// All move at once, as in `a, b = b, a`.
  void MoveOutputs() {
    Buffers sources;
    for (const Variable& output : block_.outputs) sources.push_back(BufferOf(output));
    const auto may_take = [&](size_t i) {
      return IsOurs(block_.outputs[i]) && std::ranges::count(sources, sources[i]) == 1;
    };
    const auto is_overwritten = [&](int buffer) {
      const size_t i = std::ranges::find(destinations_, buffer) - destinations_.begin();
      return i < destinations_.size() && sharing_.IsMoved(i);
    };
    std::vector<bool> is_aside(sources.size());
    for (size_t i = 0; i < sources.size(); ++i) {
      if (!sharing_.IsMoved(i) || !is_overwritten(sources[i])) continue;
      sources[i] =
          SetAside(sources[i], HasBlock(sources[i]), std::ranges::count(sources, sources[i]) == 1);
      is_aside[i] = true;
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sharing_.IsMoved(i)) Move(sources[i], destinations_[i], is_aside[i] || may_take(i));
    }
  }

  /// Each result that cannot take over its operand's buffer starts as a copy.
  void CopyOverwritten(const Operation& op, size_t position) {
    for (const auto [operand, result] : OverwritesOf(op)) {
      const int from = BufferOf(op.inputs[operand]);
      if (const int to = BufferOf(op.outputs[result]); from != to)
        Move(from, to, MayTake(op.inputs[operand], position));
    }
  }

  void AddKernel(Node& node, size_t position) {
    if (sharing_.IsRenaming(position)) {
      node.report->schedule = "none, since it only renames its operand's buffer";
      return;
    }
    if (const Operation* op = OverwriterIn(node.group)) CopyOverwritten(*op, position);
    const graph::IdSet outputs = IdsOf(node.group.outputs);
    std::unordered_map<std::string, int> stored;  // What passes between the parts.
    const auto buffer_of = [&](const kernel::Buffer& buffer) {
      const Variable& value = buffer.variable;
      if (buffer.constant.defined()) return plan_.AddConstant(value, buffer.constant);
      if (buffer.is_output && !outputs.contains(value.id()))
        stored[value.id()] = plan_.AddTemporary(value.id(), value.type(), value.shape());
      const int number = stored.contains(value.id()) ? stored[value.id()] : BufferOf(value);
      if (buffer.is_output && !buffer.is_in_place) plan_.buffer(number).may_be_unaligned = false;
      return number;
    };
    for (CompiledPart& part : node.parts) {
      const AddLaunches add_launches = part.prepare(part.buffers);
      Buffers arguments;
      std::ranges::transform(part.buffers, std::back_inserter(arguments), buffer_of);
      add_launches(std::move(arguments), plan_);
    }
  }

  void SetSizes(const Operation& op, std::span<const Variable> values) {
    Plan::SetSizes step;
    for (const Dim& size : SizesIn(op, values))
      step.sizes.emplace_back(plan_.NumberOf(op.lasting_symbols()[step.sizes.size()]), size);
    if (!step.sizes.empty()) plan_.AddStep(std::move(step), {});
  }

  void AddRegions(Node& node, size_t position) {
    const Operation& op = *node.group.ops[0];
    Buffers inputs;
    Buffers results;
    std::vector<bool> is_given_up;
    for (const Variable& operand : PassedOperands(op)) {
      is_given_up.push_back(IsBranch(op) ? MayTake(operand, position)
                                         : inputs.size() < op.outputs.size());
      inputs.push_back(BufferOf(operand));
    }
    for (const Variable& result : op.outputs) results.push_back(BufferOf(result));
    const auto add_region = [&](size_t region) {
      BlockWriter(context_, node.regions[region], sharing_.OfRegion(position, region), results)
          .Write(inputs, is_given_up);
      SetSizes(op, op.regions[region].outputs());
    };
    if (IsBranch(op)) {
      for (const int result : results) PrepareResult(op, result, inputs);
      return plan_.AddBranch(
          BufferOf(op.inputs[0]), [&] { add_region(0); }, [&] { add_region(1); });
    }
    CopyOverwritten(op, position);
    SetSizes(op, std::span(op.inputs).first(results.size()));
    std::ranges::copy(results, inputs.begin());
    for (const int result : results) plan_.Touch(result);
    const Plan::Loop loop = op.def->counts ? Plan::Loop{.counter = plan_.NumberOf(op.symbols[0])}
                                           : Plan::Loop{.test = results[0]};
    std::ranges::copy(op.symbols, std::back_inserter(context_.defined));
    plan_.AddLoop(loop, AsIndependent(op, results), [&] {
      if (DrawsFromGlobalSeed(op)) plan_.AddStep(Plan::NextKey{}, {});
      add_region(0);
    });
    context_.defined.resize(context_.defined.size() - op.symbols.size());
  }

  /// Either branch may write a result, so its block is reserved before both if its size is known.
  void PrepareResult(const Operation& branch, int result, const Buffers& inputs) {
    const auto is_late = [&](const Dim& length) {
      return std::ranges::count(branch.symbols, length.expr()) != 0;
    };
    const bool is_reserved = HasBlock(result) && std::ranges::count(inputs, result) == 0 &&
                             std::ranges::none_of(plan_.buffer(result).shape, is_late);
    is_reserved ? plan_.Reserve(result) : plan_.Touch(result);
  }

  Context& context_;
  PlanBuilder& plan_;
  Block& block_;
  const Sharing& sharing_;
  Buffers destinations_;
  std::vector<bool> is_given_up_;  // By input.
  Buffers buffers_;                // By lineage.
  std::vector<runtime::Requirement> unchecked_;
  std::optional<size_t> checked_symbols_;  // How many had values at the last check.
};

/// Pairs of an input and an output that starts as that, or as that with room appended.
std::vector<std::pair<size_t, size_t>> Continuations(const Block& block, const Sharing& sharing) {
  const std::vector<Sharing::Lineage>& lineages = sharing.lineages();
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t input = 0; input < block.inputs.size(); ++input) {
    const Sharing::Lineage& lineage = lineages[input];
    if (lineage.output && block.inputs[input].shape() == block.outputs[*lineage.output].shape())
      pairs.emplace_back(input, *lineage.output);
    if (lineage.is_changed || lineage.is_copied || lineage.last_read < 0 ||
        lineage.last_read == std::ssize(block.nodes))
      continue;
    const Node& reader = block.nodes[lineage.last_read];
    if (reader.parts.empty() || !reader.parts[0].lengthens) continue;
    const Sharing::Lineage& longer = lineages[sharing.LineageOf(reader.group.outputs[0])];
    if (longer.output && !longer.is_swapped) pairs.emplace_back(input, *longer.output);
  }
  return pairs;
}

}  // namespace

void AddSteps(Block& block, PlanBuilder& plan, const std::function<void(Node&)>& added) {
  std::vector<Destination> destinations;
  for (const Variable& output : block.outputs) destinations.push_back({output.shape()});
  const Sharing sharing(block, destinations, /*is_outermost=*/true);
  Buffers inputs(block.inputs.size());
  Buffers outputs(block.outputs.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::iota(outputs.begin(), outputs.end(), std::ssize(inputs));
  for (const auto& [input, output] : Continuations(block, sharing)) {
    plan.buffer(outputs[output]).starts_as = inputs[input];
    plan.buffer(outputs[output]).may_be_unaligned = true;
  }
  Context context{plan, added};
  BlockWriter(context, block, sharing, outputs).Write(inputs, std::vector<bool>(inputs.size()));
}

}  // namespace cinn::compiler
