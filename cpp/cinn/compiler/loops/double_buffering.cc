// A stencil cannot write the array that it reads, so its values would be stored and then copied.
// Two steps at a time need no copy: the first writes a spare array, and the second writes back.
#include <algorithm>

#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/replay.h"
#include "cinn/ir/symbol.h"
#include "cinn/kernel/kernel.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// The spare array starts as one copy, and each step must save most of one.
constexpr double kFewestSteps = 4;
constexpr double kLeastShare = 0.5;
/// A smaller array is copied in less than a microsecond, which does not repay compiling a body
/// again.
constexpr double kFewestElements = 4096;
constexpr size_t kMostOps = 128;

/// The updates that make one carried value, of which `stencil` reads what it overwrites.
struct Writes {
  size_t carried;
  const Operation* stencil;
  std::vector<const Operation*> others;
};

bool ReadsWhatItOverwrites(const Program& body, const Instruction& update) {
  const Variable& old = update->inputs[0];
  std::vector<Instruction> fused;
  std::ranges::copy_if(body.instructions(), std::back_inserter(fused), [](const Instruction& op) {
    return op->def->value && (op->def->is_view || pass::IsPointwise(*op));
  });
  const ir::Index written = WrittenBy(*update);
  try {
    return std::ranges::any_of(kernel::ReadingsOf(fused, {update->inputs[1]}), [&](const auto& x) {
      return x.variable.id() == old.id() && x.index != written &&
             !kernel::ProvablyApart(x.index, written, old.shape());
    });
  } catch (const kernel::TooComplex&) {
    return false;
  }
}

std::optional<Writes> WritesOf(const Program& body, size_t carried) {
  Writes writes{carried, nullptr};
  Variable value = body.outputs()[carried];
  for (size_t i = body.size(); i-- > 0;) {
    const Instruction& op = body[i];
    if (op->op_type() != "update" || op->output().id() != value.id()) continue;
    if (op->inputs.size() != 2) return {};
    value = op->inputs[0];
    const bool is_large =
        pass::EstimatedSize(op->inputs[1]) >= kLeastShare * pass::EstimatedSize(value);
    if (is_large && (writes.stencil != nullptr || !ReadsWhatItOverwrites(body, op))) return {};
    is_large ? void(writes.stencil = op.get()) : writes.others.push_back(op.get());
  }
  const bool suits = writes.stencil != nullptr && value.id() == body.GetInputs()[carried].id() &&
                     pass::EstimatedSize(value) >= kFewestElements;
  return suits ? std::optional(writes) : std::nullopt;
}

/// Whether every iteration has the very same ops, which can simply be appended again.
bool RepeatsItself(const Operation& loop) {
  if (loop.op_type() != "for" || loop.symbols.size() != 1 || loop.regions[0].size() > kMostOps ||
      AtWorst(ops::CountOf(loop)) < kFewestSteps)
    return false;
  return std::ranges::all_of(loop.regions[0].instructions(), [&](const Instruction& op) {
    return (pass::IsPure(*op) || pass::IsOneOf(*op, {"require", "assert_true"})) &&
           std::ranges::count(OwnSymbolsIn(*op), loop.symbols[0]) == 0;
  });
}

/// Appends one iteration. `spares` equal their arrays wherever the loop never writes, and each
/// changes places with its array.
Variables Step(Builder& b, const Operation& loop, const std::vector<Writes>& arrays,
               const Variables& carried, Variables& spares) {
  const Program& body = loop.regions[0];
  Variables operands = loop.inputs;
  std::ranges::copy(carried, operands.begin());
  Replay step(b, body, operands);
  for (const Instruction& op : body.instructions()) {
    const auto writes = std::ranges::find(arrays, op.get(), &Writes::stencil);
    if (writes == arrays.end()) {
      step.Append({op});
      continue;
    }
    const Variables given = step.Of(op->inputs);
    Variable target = std::exchange(spares[writes - arrays.begin()], given[0]);
    for (const Operation* other : writes->others) {
      Attributes place = other->attributes;
      place.push_back(attr::kShape(other->inputs[1].shape()));
      const Variable part = b.Op("strided_view", {given[0]}, std::move(place));
      target = b.Op("update", {target, part}, other->attributes);
    }
    step.Bind(op->outputs, b.Append("update", {target, given[1]}, op->attributes, {}, op->origin));
  }
  return step.Of(body.outputs());
}

Variables InPairsOfSteps(Builder& b, const Operation& loop) {
  if (!RepeatsItself(loop)) return {};
  std::vector<Writes> arrays;
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    if (std::optional<Writes> writes = WritesOf(loop.regions[0], i)) arrays.push_back(*writes);
  }
  if (arrays.empty()) return {};
  const int64_t carried = std::ssize(loop.outputs);
  Variables state(loop.inputs.begin(), loop.inputs.begin() + carried);
  for (const Writes& writes : arrays) state.push_back(b.Identity(loop.inputs[writes.carried]));
  const Dim count = ir::Max(ops::CountOf(loop), 0);
  const auto counted = [&](const Dim& limit, const char* suffix) {
    Operation like = loop;
    like.symbols = {ir::RunTimeSize(loop.symbols[0].name() + suffix, limit)};
    return like;
  };
  state = b.Append(Counted(b, *loop.def, counted(FloorDiv(count, 2), "_pair"), state,
                           [&](const Variables& values) {
                             Variables next(values.begin(), values.begin() + carried);
                             Variables spares(values.begin() + carried, values.end());
                             next = Step(b, loop, arrays, next, spares);
                             next = Step(b, loop, arrays, next, spares);
                             next.insert(next.end(), spares.begin(), spares.end());
                             return next;
                           }));
  state.resize(carried);
  if (Mod(count, 2) == 0) return state;
  Operation last = counted(Mod(count, 2), "_odd");
  std::ranges::copy(state, last.inputs.begin());
  return b.Append(std::move(last));
}

}  // namespace

Program DoubleBufferStencils(const Program& program, const IdSet& fetched) {
  if (!pass::HasOneOf(program, {"for"})) return program;
  return pass::Rewriter::Run(program, fetched, InPairsOfSteps);
}

}  // namespace cinn::compiler
