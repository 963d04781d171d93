#include "cinn/compiler/saving/version_1.h"

#include "cinn/frontend/spellings/spellings.h"
#include "cinn/graph/ops/families.h"
#include "cinn/ir/symbol.h"

namespace cinn::compiler {
namespace {

using namespace frontend;
using namespace attr;

constexpr AttrKey<std::string> kBody{"body"};
constexpr AttrKey<int64_t> kStates{"states"};
constexpr AttrKey<int64_t> kSequences{"sequences"};

/// Its operands are `states` first values, then `sequences` tensors whose first axis is time, then
/// any others. The body, in the text form, takes the same with one element of each sequence, and
/// its last instructions give the next states. The results are the states after each step.
const OpDef& Recurrence() {
  static const auto* const kDef =
      new OpDef{.name = "recurrence",
                .attributes = {kBody(), kStates(1), kSequences(1), kReverse(false), kCustomCall()}};
  return *kDef;
}

/// Appends the ops of `body`, whose symbols are its own, and gives the last `count` results.
Variables Inline(Builder& b, const Program& body, const Variables& operands, size_t count) {
  ir::ExprMap sizes;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Shape& shape = body.GetInputs()[i].shape();
    for (int64_t d = 0; d < std::min(std::ssize(shape), operands[i].rank()); ++d) {
      if (shape[d].expr().is(ir::IrNodeTy::Var))
        sizes.emplace(shape[d].expr(), operands[i].shape()[d].expr());
    }
  }
  const auto outside = [&](Shape shape) {
    for (Dim& length : shape) length = Substitute(length, sizes);
    return shape;
  };
  std::unordered_map<std::string, Variable> values;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Variable& input = body.GetInputs()[i];
    values[input.id()] = b.Op("ensure_shape", {operands[i]}, {kShape(outside(input.shape()))});
  }
  Variables results;
  for (const Instruction& instruction : body.instructions()) {
    Operation op = *instruction;
    for (Variable& operand : op.inputs) operand = values.at(operand.id());
    for (Attribute& attribute : op.attributes) {
      if (auto* shape = std::get_if<Shape>(&attribute.value)) *shape = outside(*shape);
    }
    size_t position = 0;
    for (const Variable& result : b.Append(std::move(op)))
      results.push_back(values[instruction->outputs[position++].id()] = result);
  }
  if (results.size() < count) throw ValueError("expected a body that gives each state");
  return {results.end() - static_cast<int64_t>(count), results.end()};
}

Variables RecurrenceAsLoop(Builder& b, const Operation& op) {
  const Program body = Program::Parse(op[kBody]);
  const int64_t states = op[kStates];
  if (states < 1 || op[kSequences] < 1 || op[kSequences] > std::ssize(op.inputs) - states ||
      body.GetInputs().size() != op.inputs.size() || op.inputs[states].rank() == 0)
    throw ValueError("expected a state and a sequence or more, and a body that takes them");
  const Dim steps = op.inputs[states].shape()[0];
  Variables carried(op.inputs.begin(), op.inputs.begin() + states);
  for (int64_t i = 0; i < states; ++i) {
    Shape shape = carried[i].shape();
    shape.insert(shape.begin(), steps);
    carried.push_back(ops::Fill(b, shape, 0, carried[i].type()));
  }
  const auto step = [&](const Dim& count, Variables values) {
    const Dim time = op[kReverse] ? steps - 1 - count : count;
    Variables operands = op.inputs;
    for (int64_t i = 0; i < states + op[kSequences]; ++i)
      operands[i] = i < states ? values[i] : b.Pick(operands[i], {time});
    const Variables next = Inline(b, body, operands, states);
    for (int64_t i = 0; i < states; ++i) {
      values[i] = b.Op("ensure_shape", {next[i]}, {kShape(values[i].shape())});
      values[states + i] = b.Update(values[states + i], {time}, values[i]);
    }
    return values;
  };
  carried = b.ForLoop(0, steps, step, carried);
  return {carried.begin() + states, carried.end()};
}

/// Later ops spell the length of a concat as the plain sum, which version 1 did not simplify.
void AppendConcat(Builder& b, const Operation& op, const std::vector<std::string>& ids) {
  Operation inferred = op;
  for (Attribute& attribute : std::exchange(inferred.attributes, op.def->attributes))
    inferred.Set(std::move(attribute));
  const Shape simplified = Infer(inferred).results[0].shape;
  const int64_t axis = ops::NormalizeAxis(inferred[kAxis], std::ssize(simplified));
  Shape shape = simplified;
  shape[axis] = 0;
  for (const Variable& piece : op.inputs) shape[axis] += piece.shape()[axis];
  if (shape == simplified || ids.empty()) {
    b.Append(op, ids);
    return;
  }
  const Variables joined = b.Append(op, {ids[0] + " simplified"});
  b.Append("ensure_shape", joined, {kShape(shape)}, ids, op.origin);
}

const OpDef& FindOpOfVersion1(std::string_view name) {
  return name == Recurrence().name ? Recurrence() : FindSpelling(name);
}

void AppendOpOfVersion1(Builder& b, Operation op, const std::vector<std::string>& ids) {
  if (op.op_type() == "concat") return AppendConcat(b, op, ids);
  if (op.def != &Recurrence()) {
    b.Append(std::move(op), ids);
    return;
  }
  for (Attribute& attribute : std::exchange(op.attributes, op.def->attributes))
    op.Set(std::move(attribute));
  b.origin = op.origin;
  const Variables results = Blaming(op.op_type(), [&] { return RecurrenceAsLoop(b, op); });
  for (size_t i = 0; i < std::min(results.size(), ids.size()); ++i)
    b.Append("identity", {results[i]}, {}, {ids[i]});
  b.origin = {};
}

}  // namespace

Dialect OpsOfVersion1() { return {FindOpOfVersion1, AppendOpOfVersion1}; }

}  // namespace cinn::compiler
