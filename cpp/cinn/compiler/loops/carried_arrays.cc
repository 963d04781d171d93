// Gives a loop's arrays forms in which one kernel can change them where they lie.
#include <algorithm>

#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/replay.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// Below this many elements, an array stays in the first cache, and is read as fast in any form.
constexpr double kFewestElements = 4096;
constexpr size_t kMostFields = 4;
/// A view with this share of an array's elements, such as a row, costs nothing to store.
constexpr double kSmallShare = 1.0 / 16;

const Operation* ProducerIn(const Program& program, const Variable& value) {
  const auto found = std::ranges::find_if(program.instructions(), [&](const Instruction& op) {
    return std::ranges::count(op->outputs, value.id(), &Variable::id) != 0;
  });
  return found == program.instructions().end() ? nullptr : found->get();
}

/// The pieces of a carried value, if the body joins it from one for each place of its last axis.
Variables FieldsOf(const Program& body, const Variable& value) {
  const Operation* op = ProducerIn(body, value);
  if (op == nullptr || op->op_type() != "concat" || op->inputs.size() > kMostFields ||
      pass::EstimatedSize(value) < kFewestElements)
    return {};
  const auto is_field = [](const Variable& piece) { return piece.shape().back() == 1; };
  const bool suits = op->inputs.size() > 1 && value.shape().back() == op->inputs.size() &&
                     std::ranges::all_of(op->inputs, is_field);
  return suits ? op->inputs : Variables();
}

/// An array of records, such as complex numbers, is carried as an array for each field.
Variables ByFields(Builder& b, const Operation& loop) {
  if (loop.op_type() != "for" || loop.symbols.size() != 1) return {};
  const Program& body = loop.regions[0];
  std::vector<Variables> fields;
  Variables initial;
  for (const Variable& output : body.outputs()) {
    const Variable& whole = loop.inputs[fields.size()];
    const int64_t count = std::ssize(fields.emplace_back(FieldsOf(body, output)));
    if (count == 0) initial.push_back(whole);
    for (int64_t i = 0; i < count; ++i)
      initial.push_back(ops::Sliced(b, whole, whole.rank() - 1, i, i + 1));
  }
  if (initial.size() == fields.size()) return {};
  const auto joined = [&](const Variables& parts) {
    Variables wholes;
    auto part = parts.begin();
    for (const Variables& own : fields) {
      const auto first = std::exchange(part, part + std::max<int64_t>(std::ssize(own), 1));
      wholes.push_back(own.empty() ? *first : b.Concat({first, part}, -1));
    }
    return wholes;
  };
  return joined(b.Append(Counted(b, *loop.def, loop, initial, [&](const Variables& parts) {
    Variables operands = loop.inputs;
    std::ranges::copy(joined(parts), operands.begin());
    Variables next;
    for (size_t i = 0; i < fields.size(); ++i)
      std::ranges::copy(fields[i].empty() ? Variables{body.outputs()[i]} : fields[i],
                        std::back_inserter(next));
    return Replay(b, body, operands).Append(body.instructions()).Of(next);
  })));
}

/// Whether the body makes the next value of `input` from it element by element.
bool IsMadeFrom(const Program& body, const Variable& output, const Variable& input) {
  const Operation* op = ProducerIn(body, output);
  return op != nullptr && pass::IsPointwise(*op) &&
         pass::EstimatedSize(output) >= kFewestElements &&
         std::ranges::count(op->inputs, input.id(), &Variable::id) != 0;
}

/// The small views of such an array are stored first, since its kernel will overwrite them.
Variables WithStoredViews(Builder& b, Operation loop) {
  if (!ops::IsLoop(loop)) return {};
  const Program body = loop.regions[0];
  IdSet arrays;
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    if (IsMadeFrom(body, body.outputs()[i], body.GetInputs()[i]))
      arrays.insert(body.GetInputs()[i].id());
  }
  if (arrays.empty()) return {};
  const auto rule = [&](pass::Rewriter& inner, const Operation& op) {
    const bool is_small =
        pass::IsOneOf(op, {"strided_view", "slice"}) && arrays.contains(op.inputs[0].id()) &&
        pass::EstimatedSize(op.output()) <= kSmallShare * pass::EstimatedSize(op.inputs[0]);
    return is_small ? Variables{ops::Stored(inner, inner.Again(op, op.inputs)[0])} : Variables();
  };
  const Program stored = pass::Rewriter::Run(body, IdsOf(body.outputs()), rule);
  loop.regions[0] = {body.GetInputs(), stored.instructions(), stored.Find(IdList(body.outputs()))};
  return b.Append(std::move(loop));
}

}  // namespace

Program ArrangeCarriedArrays(const Program& program, const IdSet& fetched) {
  if (!pass::HasOneOf(program, {"for", "while"})) return program;
  return pass::Rewriter::Run(pass::Rewriter::Run(program, fetched, ByFields), fetched,
                             WithStoredViews);
}

}  // namespace cinn::compiler
