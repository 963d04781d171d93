// Predictive commoning: an element that one iteration writes and the next one reads is carried as a
// scalar. Going through memory would add about nine cycles to each step of the recurrence.
#include <algorithm>

#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/graph/replay.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"
#include "cinn/kernel/kernel.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

struct Recurrence {
  size_t array;  // Among the carried values.
  const Operation* read;
  Variable written;
};

/// The value that the body leaves at `position` of a carried array, if an update is sure to.
std::optional<Variable> LeftAt(const Program& body, size_t array, const ir::Index& position) {
  Variable version = body.outputs()[array];
  for (size_t i = body.size(); i-- > 0;) {
    const Operation& op = *body[i];
    if (op.op_type() != "update" || op.output().id() != version.id()) continue;
    const ir::Index written = WrittenBy(op);
    if (written == position && op.inputs.size() == 2 && op.inputs[1].rank() == 0)
      return op.inputs[1];
    if (!kernel::ProvablyApart(position, written, version.shape())) break;
    version = op.inputs[0];
  }
  return {};
}

/// The element that a 0-D view reads, when the counter has another value.
ir::Index ReadWhen(const Operation& view, const ir::Expr& counter, const Dim& value) {
  ir::Index position = ops::Placement::Of(view).PositionIn(view.inputs[0].shape(), {});
  for (Dim& coordinate : position) coordinate = Substitute(coordinate, {{counter, value.expr()}});
  return position;
}

std::vector<Recurrence> RecurrencesOf(const Operation& loop) {
  const Program& body = loop.regions[0];
  const std::span carried = std::span(body.GetInputs()).first(loop.outputs.size());
  const ir::Expr& counter = loop.symbols[0];
  std::vector<ir::Expr> inner_symbols;
  std::vector<Recurrence> found;
  for (const Instruction& op : body.instructions()) {
    std::ranges::copy(op->symbols, std::back_inserter(inner_symbols));
    if (op->op_type() != "strided_view" || op->output().rank() != 0) continue;
    const size_t array =
        std::ranges::find(carried, op->inputs[0].id(), &Variable::id) - carried.begin();
    const std::vector<ir::Expr> used = OwnSymbolsIn(*op);
    if (array == carried.size() || std::ranges::find_first_of(used, inner_symbols) != used.end())
      continue;
    if (const auto written = LeftAt(body, array, ReadWhen(*op, counter, Dim::Of(counter) + 1)))
      found.push_back({array, op.get(), *written});
  }
  return found;
}

/// The loop may have no iteration, or its first may fail its check, so the position is clamped.
Variable FirstValue(Builder& b, const Operation& loop, const Recurrence& recurrence) {
  const Variable& array = loop.inputs[recurrence.array];
  ir::Index position = ReadWhen(*recurrence.read, loop.symbols[0], 0);
  for (size_t d = 0; d < position.size(); ++d)
    position[d] = ir::Max(ir::Min(position[d], array.shape()[d] - 1), 0);
  const auto read = [&] {
    return Variables{b.Op("strided_view", {array}, {attr::kStarts(position)})};
  };
  const Dim size = ElementCount(array.shape());
  if (ProvablyAtMost(1, size)) return read()[0];
  return b.Cond(b.ValueOf(size, Bool()), read,
                [&] { return Variables{ops::Fill(b, {}, 0, array.type())}; })[0];
}

Variables WithScalars(Builder& b, const Operation& loop) {
  if (loop.op_type() != "for" || loop.symbols.size() != 1) return {};
  const std::vector<Recurrence> recurrences = RecurrencesOf(loop);
  if (recurrences.empty()) return {};
  const Program& body = loop.regions[0];
  const int64_t carried = std::ssize(loop.outputs);
  Variables initial(loop.inputs.begin(), loop.inputs.begin() + carried);
  Variables next = body.outputs();
  for (const Recurrence& recurrence : recurrences) {
    initial.push_back(FirstValue(b, loop, recurrence));
    next.push_back(recurrence.written);
  }
  Variables results = b.Append(Counted(b, *loop.def, loop, initial, [&](const Variables& values) {
    Variables operands = loop.inputs;
    std::copy_n(values.begin(), carried, operands.begin());
    Replay step(b, body, operands);
    for (const Instruction& op : body.instructions()) {
      const auto found = std::ranges::find(recurrences, op.get(), &Recurrence::read);
      found == recurrences.end()
          ? void(step.Append({op}))
          : step.Bind(op->outputs,
                      std::span(values).subspan(carried + (found - recurrences.begin())));
    }
    return step.Of(next);
  }));
  results.resize(carried);
  return results;
}

}  // namespace

Program CarryRecurrences(const Program& program, const IdSet& fetched) {
  if (!pass::HasOneOf(program, {"for"})) return program;
  return pass::Rewriter::Run(program, fetched, [](Builder& b, const Operation& op) {
    const auto is_empty = [](const Variable& x) { return ElementCount(x.shape()) == 0; };
    return std::ranges::any_of(op.outputs, is_empty) ? Variables() : WithScalars(b, op);
  });
}

}  // namespace cinn::compiler
