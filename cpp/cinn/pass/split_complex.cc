// A complex value becomes two real ones, its parts, so that arithmetic fuses and takes whole
// vectors, and a loop keeps a number in two registers. One that comes from memory stays there as
// pairs for as long as it is only indexed and updated, so that those writes are in place.
#include <algorithm>
#include <array>

#include "cinn/common/vectors.h"
#include "cinn/graph/ops/complex.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/families.h"
#include "cinn/pass/complex_pairs.h"
#include "cinn/pass/passes.h"

namespace cinn::pass {
namespace {

using namespace graph;
using namespace graph::ops;

/// What stands for a value: itself if it is real, and else its pairs, or its two parts.
enum class Form : uint8_t { kReal, kPairs, kParts };

std::vector<TensorType> TypesIn(Form form, const TensorType& type) {
  if (form == Form::kParts) return {2, {PartType(type.type), type.shape}};
  return {form == Form::kPairs ? PairsOf(type) : type};
}

/// Rewrites one program or region. Its real values keep their variables.
class Splitter {
 public:
  explicit Splitter(const Program& program) { b_.Assume(program); }

  /// The variables that stand for an input or a result, for the caller to define.
  Variables Declare(const Variable& value, Form form) {
    if (form == Form::kReal) return {value};
    Variables declared;
    for (const TensorType& type : TypesIn(form, *value)) {
      declared.push_back(form == Form::kPairs ? Variable(type, value.id()) : b_.NewVariable(type));
      b_.Assume(declared.back());
    }
    return split_[value.id()] = declared;
  }

  void Split(const Program& program) {
    for (const Instruction& op : program.instructions()) {
      b_.origin = op->origin;
      TouchesComplex(*op) ? Split(*op) : Emit(op);
    }
  }

  Variables As(Form form, const Variable& value) {
    if (form == Form::kReal) return {value};
    const Variables& known = split_.at(value.id());
    if ((known.size() == 1) == (form == Form::kPairs)) return known;
    if (form == Form::kPairs) return {PairsOfParts(b_, known[0], known[1])};
    return {PartOfPairs(b_, known[0], 0), PartOfPairs(b_, known[0], 1)};
  }

  /// Gives the pairs of `value` its id.
  void Fetch(const Variable& value) {
    const Variable pairs = As(Form::kPairs, value)[0];
    if (pairs.id() != value.id()) Define(Variable(*pairs, value.id()), pairs);
  }

  std::vector<Instruction> Finish() {
    Extend(ops_, b_.TakeInstructions());
    return std::move(ops_);
  }

 private:
  /// The form in which it goes into a region, and so keeps its buffer.
  Form FormOf(const Variable& value) const {
    if (!value.type().is_complex()) return Form::kReal;
    return split_.at(value.id()).size() == 1 && value.rank() > 0 ? Form::kPairs : Form::kParts;
  }

  Variable Pairs(const Variable& z) { return As(Form::kPairs, z)[0]; }
  Variables Parts(const Variable& z) { return As(Form::kParts, z); }

  void Emit(Instruction op) {
    Extend(ops_, b_.TakeInstructions());
    ops_.push_back(std::move(op));
  }

  void Define(const Variable& result, const Variable& value) {
    Emit(std::make_shared<Operation>(
        Operation{&FindOp("identity"), {value}, {}, {result}, b_.origin}));
  }

  void Split(const Operation& op) {
    if (!op.regions.empty()) return SplitRegions(op);
    if (op.def->has_effects) return SplitCall(op);
    if (op.def->on_complex == OnComplex::kEachPart) return SplitEachPart(op);
    const Variables values =
        op.def->on_complex == OnComplex::kProduct ? Product(op) : Converted(op);
    if (!op.output().type().is_complex()) return Define(op.output(), values[0]);
    split_[op.output().id()] = values;
  }

  void SplitEachPart(const Operation& op) {
    const bool is_on_pairs = !op.inputs.empty() && op.inputs[0].type().is_complex() &&
                             split_.at(op.inputs[0].id()).size() == 1;
    if (std::optional<Operation> whole = is_on_pairs ? OnPairs(b_, op) : std::nullopt) {
      for (Variable& operand : whole->inputs) {
        if (operand.type().is_complex()) operand = Pairs(operand);
      }
      split_[op.output().id()] = b_.Append(std::move(*whole));
      return;
    }
    std::array<Operation, 2> halves = {op, op};
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (!op.inputs[i].type().is_complex()) continue;
      const Variables parts = Parts(op.inputs[i]);
      for (const int part : {0, 1}) halves[part].inputs[i] = parts[part];
    }
    // What an op fills or pads with is a real number.
    if (op.FindAttr(kValue.name) != nullptr) halves[1].Set(kValue(0));
    for (Operation& half : halves) {
      if (op.def->is_fill) half.Set(kDtype(PartType(op[kDtype])));
      const Variables results = b_.Append(std::move(half));
      for (size_t i = 0; i < results.size(); ++i) split_[op.outputs[i].id()].push_back(results[i]);
    }
  }

  Variables Product(const Operation& op) {
    const Variables x = Parts(op.inputs[0]);
    const Variables y = op.inputs[0].id() == op.inputs[1].id() ? x : Parts(op.inputs[1]);
    const auto times = [&](int i, int j) {
      return b_.Append({op.def, {x[i], y[j]}, op.attributes})[0];
    };
    const Variables terms = {times(0, 0), times(1, 1), times(0, 1), times(1, 0)};
    return {b_.Subtract(terms[0], terms[1]), b_.Add(terms[2], terms[3])};
  }

  /// For the ops that lead into complex numbers, or out of them.
  Variables Converted(const Operation& op) {
    const std::string_view name = op.op_type();
    if (name == "assign_value") return {b_.Op(name, {}, {kValues(op[kValues].AsPairs())})};
    if (name == "complex") return op.inputs;
    const Variable& x = op.inputs[0];
    const Type type = op.output().type();
    if (name == "cast") return Cast(x, type);
    if (name != "bitcast_convert") return {Parts(x)[name == "real" ? 0 : 1]};
    const Variable from = x.type().is_complex() ? Pairs(x) : x;
    const TensorType to = type.is_complex() ? PairsOf(*op.output()) : *op.output();
    if (to != *from)
      throw TypeError(name, ": expected a complex dtype and that of its parts, got ", x.type(),
                      " and ", type);
    return {from};
  }

  Variables Cast(const Variable& x, Type type) {
    if (x.type() == type) return split_.at(x.id());
    const Type part = type.is_complex() ? PartType(type) : type;
    Variables parts = x.type().is_complex() ? Parts(x) : Variables{x, Fill(b_, x.shape(), 0, part)};
    for (Variable& value : parts) value = CastTo(b_, value, part);
    return type.is_bool() ? Variables{b_.LogicalOr(parts[0], parts[1])} : parts;
  }

  void SplitCall(const Operation& op) {
    const auto call = std::make_shared<Operation>(op);
    Ints pairs = op[kPairs];
    int64_t position = 0;
    for (Variables* values : {&call->inputs, &call->outputs}) {
      for (Variable& value : *values) {
        if (value.type().is_complex()) {
          pairs.push_back(position);
          value = values == &call->inputs ? Pairs(value) : Declare(value, Form::kPairs)[0];
        }
        ++position;
      }
    }
    std::ranges::sort(pairs);
    call->Set(kPairs(pairs));
    call->Set(kResults(TypesOf(call->outputs)));
    Emit(call);
  }

  void SplitRegions(const Operation& op) {
    const auto split = std::make_shared<Operation>(op);
    const std::span passed = PassedOperands(op);
    split->inputs.resize(op.inputs.size() - passed.size());
    for (const Variable& operand : passed) Extend(split->inputs, As(FormOf(operand), operand));
    std::vector<Splitter> bodies;
    std::vector<Variables> inputs(op.regions.size());
    for (const Program& region : op.regions) {
      Variables& own = inputs[bodies.size()];
      Splitter& body = bodies.emplace_back(region);
      for (size_t i = 0; i < passed.size(); ++i)
        Extend(own, body.Declare(region.GetInputs()[i], FormOf(passed[i])));
      body.Split(region);
    }
    std::vector<Variables> outputs(op.regions.size());
    split->outputs.clear();
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      // A branch that passes pairs on, as they are or updated, must not have to copy them.
      Form form = IsLoop(op) ? FormOf(passed[i]) : Form::kParts;
      for (size_t r = 0; !IsLoop(op) && r < bodies.size(); ++r)
        form = std::min(form, bodies[r].FormOf(op.regions[r].outputs()[i]));
      for (size_t r = 0; r < bodies.size(); ++r)
        Extend(outputs[r], bodies[r].As(form, op.regions[r].outputs()[i]));
      Extend(split->outputs, Declare(op.outputs[i], form));
    }
    for (size_t r = 0; r < bodies.size(); ++r)
      split->regions[r] = {inputs[r], bodies[r].Finish(), outputs[r]};
    if (IsBranch(op)) split->Set(kResults(TypesOf(split->outputs)));
    Emit(split);
  }

  Builder b_;  // It holds the ops that follow those of `ops_`.
  std::vector<Instruction> ops_;
  std::unordered_map<std::string, Variables> split_;  // The pairs or the parts of each value.
};

}  // namespace

Program SplitComplex(const Program& program, const IdSet& fetched) {
  Splitter splitter(program);
  Variables inputs;
  for (const Variable& input : program.GetInputs()) {
    Extend(inputs, splitter.Declare(input, input.type().is_complex() ? Form::kPairs : Form::kReal));
    inputs.back()->is_input = input->is_input;
  }
  splitter.Split(program);
  for (const Instruction& op : program.instructions()) {
    for (const Variable& result : op->outputs) {
      if (result.type().is_complex() && fetched.contains(result.id())) splitter.Fetch(result);
    }
  }
  return {inputs, splitter.Finish()};
}

}  // namespace cinn::pass
