#include "cinn/backend/cpu/llvm/evaluator.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cinn/backend/cpu/llvm/flow_writer.h"
#include "cinn/backend/cpu/llvm/instructions.h"
#include "cinn/common/error.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/index.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using ir::IrNodeTy;

/// Stands for the value that the vector axis has in the first lane.
Expr FirstLane() { return ir::Var("lane0", Int(64), 1); }

bool IsNumber(const Expr& node) {
  return node.is_constant() && !std::isnan(node.constant().as<double>());
}

/// If the minimum `node` is OneIfNegative of something, that. Every position that may count from
/// the end has one, and a test of the sign takes a fifth of the instructions.
Expr TestedForSign(const Expr& node) {
  if (node.operand(1) != Dim(1).expr()) return {};
  const Expr& inner = node.operand(0);
  if (!inner.is(IrNodeTy::IndexMax) || !inner.operand(1).is_false()) return {};
  return (-Dim::Of(inner.operand(0))).expr();
}

}  // namespace

Evaluator::Scope::~Scope() {
  for (auto& history = evaluator_.history_; history.size() > mark_; history.pop_back())
    evaluator_.known_.erase(history.back());
  evaluator_.lanes_ = std::move(lanes_);
  evaluator_.steps_ = std::move(steps_);
  evaluator_.counter_ = std::move(counter_);
}

void Evaluator::Bind(const Expr& variable, const Value& value) {
  if (known_.emplace(variable, value).second) history_.push_back(variable);
}

void Evaluator::BindBuffer(int buffer, Type type, const Dim& size, std::string pointer) {
  buffers_[buffer] = {type, size, std::move(pointer)};
}

void Evaluator::BindStep(const Expr& axis, int64_t step) {
  Bind(axis, IndexConstant(step));
  steps_[axis] = Dim(step).expr();
}

void Evaluator::EnterLoop(const Expr& axis, int lanes) {
  counter_ = lanes == 1 ? axis : FirstLane();
}

void Evaluator::BindLanes(const Lanes& lanes, const Value& first) {
  lanes_ = lanes;
  Bind(FirstLane(), first);
}

std::vector<Expr> Evaluator::Needs(const Expr& node) const {
  if (node.is(IrNodeTy::Axis)) return {};
  if (kernel::math::IsUsually(node)) {
    const std::vector<Expr>& parts = node.operand(1).operands();
    if (Varies(parts[0])) return {parts[2]};
    return Varies(node) ? std::vector{parts[0]} : std::vector{parts[0], parts[1]};
  }
  // An offset with a stride is needed in one lane alone, which AddressOf sees to.
  if (node.is(IrNodeTy::Load)) {
    std::vector<Expr> needs = {node.operand(1)};
    const Dim offset = Dim::Of(node.operand(0));
    for (const Dim::Term& term : offset.terms()) {
      for (const Expr& atom : term.atoms) {
        if (!atom.is(IrNodeTy::Axis)) needs.push_back(atom);
      }
    }
    return needs;
  }
  return node.operands();
}

Value Evaluator::Evaluate(const Expr& root) {
  std::vector<std::pair<Expr, bool>> pending = {{root, false}};  // And whether its needs are met.
  while (!pending.empty()) {
    const auto [node, ready] = std::move(pending.back());
    pending.pop_back();
    if (known_.contains(node)) continue;
    if (ready) {
      Bind(node, EmitNode(node));
      continue;
    }
    pending.emplace_back(node, true);
    const std::vector<Expr> needs = Needs(node);
    for (size_t i = needs.size(); i-- > 0;) pending.emplace_back(needs[i], false);
  }
  return known_.at(root);
}

Value Evaluator::Active(const Value& condition) {
  if (condition.lanes == 1 || !lanes_.mask.defined()) return condition;
  return EmitBinary(out_, IrNodeTy::And, condition, lanes_.mask);
}

Address Evaluator::AddressOf(int buffer, const Expr& offset, const Expr& guard) {
  return AddressIn(buffers_.at(buffer), offset, guard);
}

Address Evaluator::AddressOf(const Expr& load) {
  BufferPointer buffer = buffers_.at(static_cast<int>(load.payload()));
  if (const Type word = load.type(); word.bytes() > buffer.type.bytes()) {
    buffer = {word, FloorDiv(buffer.size, word.bytes()),
              out_.Define("bitcast i8* ", buffer.pointer, " to ", TypeName(word), "*")};
  }
  return AddressIn(buffer, load.operand(0), load.operand(1));
}

Address Evaluator::AddressIn(const BufferPointer& buffer, const Expr& offset, const Expr& guard) {
  const auto& [type, size, pointer] = buffer;
  Address address{pointer, type, Varies(offset) || Varies(guard) ? lanes_.count : 1};
  if (address.lanes > 1) address.mask = lanes_.mask;
  if (address.lanes > 1 && guard.is_true()) address.active = lanes_.active;
  if (!guard.is_true()) address.mask = Active(out_.Splat(Evaluate(guard), address.lanes));
  address.may_be_idle = !guard.is_true();
  const Dim position = Dim::Of(offset);
  const std::optional<Dim> stride = Varies(offset) ? StrideOf(position, lanes_.axis) : std::nullopt;
  if (!stride && Varies(offset) && position.constant() != 0) {
    // Gathers of neighbouring elements then share the work of taking the offsets out of the lanes.
    const std::string element = TypeName(StoredType(type));
    address.base = out_.Define("getelementptr ", element, ", ", element, "* ", pointer, ", i64 ",
                               position.constant());
    address.offset = Evaluate(position - position.constant());
    return address;
  }
  if (!stride) {
    Varies(offset) ? void(address.offset = Evaluate(offset)) : SetOffset(position, address);
    return address;
  }
  const Dim first = InFirstLane(position, *stride);
  address.stride = Evaluate(*stride);
  if (stride->is_constant()) address.constant_stride = stride->constant();
  FindRecords(first, size, address);
  address.records.defined() ? void(address.offset = Evaluate(first)) : SetOffset(first, address);
  return address;
}

// An address is a pointer that stays the same in the innermost loop, an index and a constant, as in
// the processor's own addressing. So loads that differ by constants share their registers.
void Evaluator::SetOffset(const Dim& position, Address& address) {
  Dim outer;
  Dim inner;
  address.displacement = position.constant();
  for (Dim::Term term : position.terms()) {
    std::erase_if(term.atoms, [&](const Expr& atom) {
      const auto step = steps_.find(atom);
      if (step != steps_.end()) term.coefficient *= Dim::Of(step->second).constant();
      return step != steps_.end();
    });
    const auto moves = [&](const Expr& atom) {
      return !counter_.defined() || atom == counter_ || (atom.axes() & counter_.axes()) != 0;
    };
    if (term.atoms.empty()) {
      address.displacement += term.coefficient;
    } else if (term.coefficient != 0) {
      (std::ranges::any_of(term.atoms, moves) ? inner : outer) += Dim(term);
    }
  }
  if (outer != 0) {
    const std::string element = TypeName(StoredType(address.type));
    const Value start = Evaluate(outer);
    address.base =
        out_.Define("getelementptr ", element, ", ", element, "* ", address.base, ", ", start);
  }
  address.offset = Evaluate(inner);
}

// Where the buffer is a whole number of records, all of one lies in it if any field does.
void Evaluator::FindRecords(const Dim& first, const Dim& buffer_size, Address& address) {
  const int64_t fields = address.constant_stride.value_or(0);
  if (fields < 2 || fields > kLongestRecord || address.mask.defined()) return;
  Expr unrolled = first.expr();
  Rewrite(unrolled, steps_);
  const Dim field = Mod(Dim::Of(unrolled), fields);
  if (!field.is_constant() || !ExactQuotient(buffer_size, fields)) return;
  address.first_record = Dim::Of(unrolled) - field;
  address.records = Evaluate(address.first_record);
  address.field = static_cast<int>(field.constant());
}

Dim Evaluator::InFirstLane(const Dim& position, const Dim& stride) const {
  return position + stride * (Dim::Of(FirstLane()) - Dim::Of(lanes_.axis));
}

Value Evaluator::EmitEitherVector(const Expr& choice) {
  const std::array labels = {out_.NewName("usual"), out_.NewName("unusual")};
  const std::string after = out_.NewName("chosen");
  out_.Line("br ", known_.at(choice.operand(0)), ", label ", labels[0], ", label ", labels[1]);
  std::vector<std::string> ways;
  for (size_t way = 0; way < labels.size(); ++way) {
    out_.BeginBlock(labels[way]);
    const Scope scope(*this);
    const Value value = out_.Splat(Evaluate(choice.operand(1 + way)), lanes_.count);
    ways.push_back(Str("[", value.name, ", ", out_.current_block(), "]"));
    out_.Line("br label ", after);
  }
  out_.BeginBlock(after);
  return out_.Emit(choice.type(), lanes_.count, "phi ", TypeName(choice.type(), lanes_.count), " ",
                   Join(ways));
}

Value Evaluator::EmitUsually(const Expr& choice) {
  if (Varies(choice.operand(0))) return out_.Splat(known_.at(choice.operand(2)), lanes_.count);
  if (Varies(choice)) return EmitEitherVector(choice);
  const std::string before = out_.current_block();
  const std::string unusual = out_.NewName("unusual");
  const std::string after = out_.NewName("usual");
  out_.Line("br ", known_.at(choice.operand(0)), ", label ", after, ", label ", unusual, kLikely);
  out_.BeginBlock(unusual);
  const Scope scope(*this);
  const Value general = Evaluate(choice.operand(2));
  if (after_unusual) after_unusual();
  const std::string end = out_.current_block();
  out_.Line("br label ", after);
  out_.BeginBlock(after);
  return out_.Emit(general.type, 1, "phi ", general.type_name(), " [",
                   known_.at(choice.operand(1)).name, ", ", before, "], [", general.name, ", ", end,
                   "]");
}

Value Evaluator::EmitNode(const Expr& node) {
  if (kernel::math::IsUsually(node)) return EmitUsually(node.operand(1));
  if (node.is_constant()) return Constant(node);
  const int lanes = Varies(node) ? lanes_.count : 1;
  const auto operand = [&](size_t i) { return out_.Splat(known_.at(node.operand(i)), lanes); };
  const auto all_operands = [&] {
    std::vector<Value> values;
    for (size_t i = 0; i < node.operands().size(); ++i) values.push_back(operand(i));
    return values;
  };
  const IrNodeTy kind = node.node_type();
  switch (kind) {
    case IrNodeTy::Var:
    case IrNodeTy::Axis:
      if (lanes == 1) throw InternalError(node, " is used outside its loop");
      return EmitBinary(out_, IrNodeTy::Add, out_.Splat(known_.at(FirstLane()), lanes),
                        LaneNumbers(Int(64), lanes));
    case IrNodeTy::Load: return EmitLoad(out_, AddressOf(node));
    case IrNodeTy::Minus:
    case IrNodeTy::Not: return EmitUnary(out_, kind, operand(0));
    case IrNodeTy::Cast:
      // Lanes count in the narrow type itself, or half of them would fit a register.
      if (lanes > 1 && node.operand(0) == lanes_.axis && node.type().is_integer()) {
        const Value first = EmitCast(out_, known_.at(FirstLane()), node.type());
        return EmitBinary(out_, IrNodeTy::Add, out_.Splat(first, lanes),
                          LaneNumbers(node.type(), lanes));
      }
      return EmitCast(out_, operand(0), node.type());
    case IrNodeTy::Bitcast: return EmitBitcast(out_, operand(0), node.type());
    case IrNodeTy::Call: return EmitCall(out_, BuiltinOf(node), all_operands());
    case IrNodeTy::Guarded:
    case IrNodeTy::After: return operand(1);
    case IrNodeTy::IndexNegative:
      return EmitBinary(out_, IrNodeTy::LT, operand(0), out_.Splat(IndexConstant(0), lanes));
    default: break;
  }

  const std::vector<Value> x = all_operands();
  switch (kind) {
    case IrNodeTy::Select: return EmitSelect(out_, x[0], x[1], x[2]);
    case IrNodeTy::Rare: return EmitRare(out_, BuiltinOf(node), Active(x[0]), x[1], x[2], x[3]);
    case IrNodeTy::Sum:
    case IrNodeTy::Product: {
      Value result = x[0];
      for (size_t i = 1; i < x.size(); ++i)
        result =
            EmitBinary(out_, kind == IrNodeTy::Sum ? IrNodeTy::Add : IrNodeTy::Mul, result, x[i]);
      return result;
    }
    case IrNodeTy::IndexDiv:
    case IrNodeTy::IndexMod:
      return EmitFloorDivision(out_, kind, x[0], x[1],
                               !ProvablyNonNegative(Dim::Of(node.operand(0))));
    case IrNodeTy::IndexMin:
      if (const Expr tested = TestedForSign(node); tested.defined()) {
        const Value zero = out_.Splat(IndexConstant(0), lanes);
        return EmitCast(out_,
                        EmitBinary(out_, IrNodeTy::LT, out_.Splat(Evaluate(tested), lanes), zero),
                        Int(64));
      }
      return EmitBound(out_, IrNodeTy::Min, x[0], x[1]);
    case IrNodeTy::IndexMax: return EmitBound(out_, IrNodeTy::Max, x[0], x[1]);
    case IrNodeTy::Min:
    case IrNodeTy::Max:
      if (IsNumber(node.operand(1))) return EmitBound(out_, kind, x[0], x[1]);
      [[fallthrough]];
    default: return EmitBinary(out_, kind, x[0], x[1]);
  }
}

}  // namespace cinn::backend::cpu
