#include "cinn/backend/cpu/llvm/loop_function.h"

#include <cstddef>

#include "cinn/backend/cpu/llvm/emit_module.h"
#include "cinn/backend/cpu/llvm/instructions.h"
#include "cinn/backend/cpu/loops/unrolling.h"
#include "cinn/runtime/cpu_call.h"
#include "cinn/runtime/native_call.h"

namespace cinn::backend::cpu {

using ir::IrNodeTy;
using runtime::Plan;

LoopFunction::LoopFunction(FlowWriter& out, const Plan& plan, const OutermostLoop& nest,
                           const LoopRoles& roles, size_t position)
    : out(out),
      plan(plan),
      nest(nest),
      values(out),
      outer_buffers_(roles.shared.contains(position) ? nest.independent.at(position).outer_buffers
                                                     : nest.outer_buffers),
      is_shared_(roles.shared.contains(position)) {
  out.BeginFunction(Str("loop", position - nest.position), kPhaseParameters);
  Survey(position, roles);
  fuel_ = out.NewSlot(IndexConstant(kIterationsBetweenPolls));
  for (const int buffer : outer_buffers_) {
    if (!plan.buffers[buffer].has_block) addresses_[buffer] = BufferAddress(out, buffer);
    Reload(buffer);
  }
}

void LoopFunction::Finish() {
  out.Enter(kExit);
  for (const int buffer : outer_buffers_) Spill(buffer);
  for (const auto& [buffer, address] : swapped_) Spill(buffer);
  SpillSymbols();
  out.EndFunction();
}

// It binds the symbols that stay as they are, and finds the buffers that inlined code writes.
void LoopFunction::Survey(size_t position, const LoopRoles& roles) {
  std::set<size_t> defined;
  const auto has_capacity = [&](int buffer) {
    if (!capacities_.contains(buffer))
      capacities_[buffer] = out.NewSlot(Constant(ir::Const(Float(64), -1)));
  };
  size_t called_end = 0;  // Of the last loop that has a function of its own.
  for (size_t at = position; at <= position + LoopAt(plan, position).length; ++at) {
    const Plan::Step& step = plan.steps[at];
    if (const auto* loop = std::get_if<Plan::Loop>(&step); loop != nullptr && loop->counter)
      defined.insert(*loop->counter);
    if (const auto* read = std::get_if<Plan::ReadSize>(&step)) defined.insert(read->symbol);
    if (const auto* copy = std::get_if<Plan::Copy>(&step)) written_.insert(copy->to);
    if (const auto* call = std::get_if<Plan::PackedCall>(&step);
        call != nullptr && runtime::IsNative(*call))
      written_.insert(call->outputs.begin(), call->outputs.end());
    if (std::holds_alternative<Plan::NextKey>(step)) changing_[plan.symbols.size() - 1];
    if (const auto* set = std::get_if<Plan::SetSizes>(&step)) {
      for (const auto& [symbol, size] : set->sizes) changing_[symbol];
    }
    if (const auto* reserve = std::get_if<Plan::Reserve>(&step)) has_capacity(reserve->buffer);
    if (const auto* swap = std::get_if<Plan::SwapBlocks>(&step)) {
      for (const int buffer : {swap->first, swap->second}) {
        has_capacity(buffer);
        if (at > called_end && !swapped_.contains(buffer))
          swapped_[buffer] = out.NewSlot(AddressInFrame(buffer));
      }
    }
    if (at != position && roles.shared.contains(at)) called_end = at + LoopAt(plan, at).length;
    if (const auto kernel = nest.kernels.find(at); kernel != nest.kernels.end())
      written_.insert(kernel->second.written.begin(), kernel->second.written.end());
  }
  for (size_t symbol = 0; symbol < plan.symbols.size(); ++symbol) {
    if (changing_.contains(symbol)) {
      changing_[symbol] = out.NewSlot(SymbolInFrame(symbol));
    } else if (!defined.contains(symbol)) {
      values.Bind(plan.symbols[symbol], SymbolInFrame(symbol));
    }
  }
}

void LoopFunction::Define(size_t symbol, const Value& value) {
  values.Bind(plan.symbols[symbol], value);
  defined_.emplace_back(symbol, value);
}

void LoopFunction::BindChangingSymbols() {
  for (const auto& [symbol, slot] : changing_) values.Bind(plan.symbols[symbol], out.Read(slot));
}

Value LoopFunction::SymbolInFrame(size_t symbol) {
  return out.Emit(Int(64), 1, "load i64, ", SymbolAddress(out, symbol));
}

Value LoopFunction::SizeOf(const Dim& size) {
  const Evaluator::Scope scope(values);
  BindChangingSymbols();
  return values.Evaluate(size);
}

Value LoopFunction::Fits(const ir::Expr& symbol, const Value& element, const Value& limit) {
  const bool may_be_negative = IsSignedSymbol(symbol) && element.type.is_int();
  const Value value = EmitCast(out, element, Int(64));
  // As unsigned numbers, the distances from the lowest value need one comparison.
  const Value shift =
      out.Splat(IndexConstant(may_be_negative ? ir::kSymbolLimit - 1 : 0), value.lanes);
  const auto distance = [&](const Value& x) {
    return EmitCast(out, EmitBinary(out, IrNodeTy::Add, x, shift), UInt(64));
  };
  const Value own = distance(value);
  return EmitBinary(out, IrNodeTy::LT, own, distance(limit));
}

void LoopFunction::SpillSymbols() {
  auto all = defined_;
  for (const auto& [symbol, slot] : changing_) all.emplace_back(symbol, out.Read(slot));
  for (const auto& [symbol, value] : all)
    out.Line("store ", value, ", ", SymbolAddress(out, symbol));
}

// Spilling writes all elements, so an array that others may see at the same time stays in memory.
bool LoopFunction::IsInRegisters(int number) const {
  const Plan::Buffer& buffer = plan.buffers[number];
  const Dim count = ElementCount(buffer.shape);
  if (buffer.has_block || count == 0 || AtWorst(count) > kMostScalars) return false;
  const bool is_private = std::cmp_greater_equal(number, plan.input_count + plan.output_count) &&
                          !buffer.constant.defined() &&
                          !(is_shared_ && outer_buffers_.contains(number));
  return count == 1 || is_private;
}

Value LoopFunction::AddressInFrame(int buffer) {
  return out.Emit(Int(64), 1, "ptrtoint i8* ", BufferAddress(out, buffer), " to i64");
}

void LoopFunction::SwapBlocks(int first, int second) {
  for (const std::map<int, Slot>* slots : {&swapped_, &capacities_}) {
    const Value kept = out.Read(slots->at(first));
    out.Write(slots->at(first), out.Read(slots->at(second)));
    out.Write(slots->at(second), kept);
  }
}

std::string LoopFunction::AddressOf(int buffer) {
  if (swapped_.contains(buffer))
    return out.Define("inttoptr ", out.Read(swapped_[buffer]), " to i8*");
  return addresses_.contains(buffer) ? addresses_[buffer] : BufferAddress(out, buffer);
}

std::string LoopFunction::PointerTo(int number) {
  const Plan::Buffer& buffer = plan.buffers[number];
  if (!IsInRegisters(number)) return TypedPointer(out, AddressOf(number), buffer.type);
  const Type type = StoredType(buffer.type);
  const auto count = static_cast<int>(ElementCount(buffer.shape).constant());
  if (!registers_.contains(number)) registers_[number] = out.Allocate(type, count);
  const std::string& slot = registers_[number];
  return count == 1 ? slot.substr(slot.find(' ') + 1)
                    : out.Define("bitcast ", slot, " to ", TypeName(type), "*");
}

Address LoopFunction::ElementAt(int buffer, int64_t offset) {
  return {PointerTo(buffer), plan.buffers[buffer].type, 1, IndexConstant(offset)};
}

Address LoopFunction::ElementInFrame(int buffer, int64_t offset) {
  const Type type = plan.buffers[buffer].type;
  return {TypedPointer(out, AddressOf(buffer), type), type, 1, IndexConstant(offset)};
}

void LoopFunction::Spill(int buffer) {
  if (swapped_.contains(buffer)) {
    const std::string address = AddressOf(buffer);
    out.Line("store i8* ", address, ", ", BufferEntry(out, buffer));
  }
  if (!IsInRegisters(buffer) || !written_.contains(buffer)) return;
  for (int64_t i = 0; i < ElementCount(plan.buffers[buffer].shape).constant(); ++i) {
    const Value element = EmitLoad(out, ElementAt(buffer, i));
    EmitStore(out, ElementInFrame(buffer, i), element);
  }
}

void LoopFunction::Reload(int buffer) {
  if (swapped_.contains(buffer)) out.Write(swapped_[buffer], AddressInFrame(buffer));
  if (!IsInRegisters(buffer)) return;
  for (int64_t i = 0; i < ElementCount(plan.buffers[buffer].shape).constant(); ++i) {
    const Value element = EmitLoad(out, ElementInFrame(buffer, i));
    EmitStore(out, ElementAt(buffer, i), element);
  }
}

void LoopFunction::InFrame(const std::vector<int>& buffers, const FlowWriter::Code& code) {
  for (const int buffer : buffers) Spill(buffer);
  SpillSymbols();
  code();
  for (const int buffer : buffers) Reload(buffer);
}

void LoopFunction::HandBack(size_t position, const std::vector<int>& buffers) {
  Value has_run;
  InFrame(buffers, [&] { has_run = CallRuntime(static_cast<int64_t>(position - nest.position)); });
  ExitUnless(has_run);
}

void LoopFunction::Report(size_t position, const std::vector<int>& buffers) {
  for (const int buffer : buffers) Spill(buffer);
  InFrame({}, [&] { CallRuntime(static_cast<int64_t>(position - nest.position)); });
}

void LoopFunction::Call(size_t position, const Value& count) {
  const std::set<int>& buffers = nest.independent.at(position).outer_buffers;
  InFrame({buffers.begin(), buffers.end()}, [&] {
    out.Line("call void @loop", position - nest.position,
             "(i8** %buffers, i64* %symbols, i8* null, i8* %context, i64 0, ", count, ")");
  });
  ExitUnless(CallRuntime(runtime::kNoStep));
}

void LoopFunction::ExitIfIndexWasBad() {
  const std::string failed =
      out.Define("getelementptr i8, i8* %context, i64 ", offsetof(runtime::CallContext, failed));
  const Value flag = out.Emit(UInt(8), 1, "load i8, i8* ", failed);
  ExitUnless(EmitBinary(out, IrNodeTy::EQ, flag, {"0", UInt(8)}));
}

void LoopFunction::Spend(const Value& iterations) {
  const Value left = EmitBinary(out, IrNodeTy::Sub, out.Read(fuel_), iterations);
  out.Write(fuel_, left);
  out.Unless(EmitBinary(out, IrNodeTy::GT, left, IndexConstant(0)), [&] {
    out.Write(fuel_, IndexConstant(kIterationsBetweenPolls));
    ExitUnless(CallRuntime(0));
  });
}

Value LoopFunction::CallRuntime(int64_t distance) {
  constexpr std::string_view kFunction = "i8 (i8*, i64)*";
  const std::string member =
      out.Define("getelementptr i8, i8* %context, i64 ", offsetof(runtime::CallContext, run_step));
  const std::string function =
      out.Define("load ", kFunction, ", ", kFunction, "* ",
                 out.Define("bitcast i8* ", member, " to ", kFunction, "*"));
  const Value result =
      out.Emit(UInt(8), 1, "call i8 ", function, "(i8* %context, i64 ", distance, ")");
  return out.Emit(Bool(), 1, "trunc ", result, " to i1");
}

}  // namespace cinn::backend::cpu
