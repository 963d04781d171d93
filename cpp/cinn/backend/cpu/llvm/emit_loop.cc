#include "cinn/backend/cpu/llvm/emit_loop.h"

#include <algorithm>
#include <cstddef>

#include "cinn/backend/cpu/llvm/emit_module.h"
#include "cinn/backend/cpu/llvm/instructions.h"
#include "cinn/ir/symbol.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using ir::IrNodeTy;
using runtime::Plan;

/// The runtime is asked about interrupts after this many iterations. Each does at most
/// kInlinedWork for each of its kernels, so that is well within a second.
constexpr int64_t kIterationsBetweenPolls = 2048;

class LoopEmitter {
 public:
  LoopEmitter(const Plan& plan, const OutermostLoop& nest)
      : plan_(plan), nest_(nest), values_(out_) {}

  std::string Run() && {
    out_.BeginFunction("loop", kPhaseParameters);
    Survey();
    fuel_ = NewSlot(IndexConstant(kIterationsBetweenPolls));
    for (const int buffer : nest_.outer_buffers) Reload(buffer);
    EmitSteps(nest_.position, 1);
    Jump(kExit);
    out_.BeginBlock(kExit);
    for (const int buffer : nest_.outer_buffers) Spill(buffer);
    SpillSymbols();
    out_.EndFunction();
    return out_.Text();
  }

 private:
  static constexpr const char* kExit = "%exit";

  /// A variable on the stack, which LLVM moves to a register.
  struct Slot {
    std::string pointer;  // With its type.
    Type type;
  };

  /// Binds the symbols that stay as they are, and finds the buffers that inlined code writes.
  void Survey() {
    std::set<size_t> defined;
    const size_t length = std::get<Plan::Loop>(plan_.steps[nest_.position]).length;
    for (const Plan::Step& step : std::span(plan_.steps).subspan(nest_.position, length + 1)) {
      if (const auto* loop = std::get_if<Plan::Loop>(&step); loop != nullptr && loop->counter)
        defined.insert(*loop->counter);
      if (const auto* read = std::get_if<Plan::ReadSize>(&step)) defined.insert(read->symbol);
      if (const auto* copy = std::get_if<Plan::Copy>(&step)) written_.insert(copy->to);
      if (std::holds_alternative<Plan::NextKey>(step)) changing_[plan_.symbols.size() - 1];
      if (const auto* set = std::get_if<Plan::SetSizes>(&step)) {
        for (const auto& [symbol, size] : set->sizes) changing_[symbol];
      }
      if (const auto* reserve = std::get_if<Plan::Reserve>(&step)) CapacityOf(reserve->buffer);
      if (const auto* swap = std::get_if<Plan::SwapBlocks>(&step)) {
        CapacityOf(swap->first);
        CapacityOf(swap->second);
      }
    }
    for (const auto& [position, kernel] : nest_.kernels)
      written_.insert(kernel.written.begin(), kernel.written.end());
    for (size_t symbol = 0; symbol < plan_.symbols.size(); ++symbol) {
      if (changing_.contains(symbol)) {
        changing_[symbol] = NewSlot(SymbolInFrame(symbol));
      } else if (!defined.contains(symbol)) {
        values_.Bind(plan_.symbols[symbol], SymbolInFrame(symbol));
      }
    }
    for (const int buffer : nest_.outer_buffers) {
      if (!plan_.buffers[buffer].has_block) addresses_[buffer] = BufferAddress(out_, buffer);
    }
  }

  void EmitSteps(size_t first, size_t count) {
    const Evaluator::Scope scope(values_);
    const size_t defined = defined_.size();
    for (size_t position = first; position < first + count; ++position) {
      position +=
          std::visit([&](const auto& step) { return Emit(step, position); }, plan_.steps[position]);
    }
    defined_.resize(defined);
  }

  // Each of these gives the number of steps that are nested in its own.

  size_t Emit(const Plan::Loop& loop, size_t position) {
    const std::string head = out_.NewName("head");
    const std::string done = out_.NewName("done");
    loop.counter ? EmitFor(loop, *loop.counter, position, head, done)
                 : EmitWhile(loop, position, head, done);
    Unless(Compare(IrNodeTy::GT, Read(fuel_), IndexConstant(0)), [&] {
      Write(fuel_, IndexConstant(kIterationsBetweenPolls));
      CallRuntime(nest_.position);
    });
    Jump(head);
    out_.BeginBlock(done);
    return loop.length;
  }

  /// The iterations go in strips, so that the innermost loop has no call in it.
  void EmitFor(const Plan::Loop& loop, size_t symbol, size_t position, const std::string& head,
               const std::string& done) {
    const Value count = SizeOf(LimitOf(plan_.symbols[symbol]).value_or(0));
    const Slot counter = NewSlot(IndexConstant(0));
    Enter(head);
    const Value first = Read(counter);
    ContinueIf(Compare(IrNodeTy::LT, first, count), done);
    const Value strip =
        EmitBound(out_, IrNodeTy::Min, EmitBinary(out_, IrNodeTy::Sub, count, first),
                  IndexConstant(kIterationsBetweenPolls));
    const Value stop = EmitBinary(out_, IrNodeTy::Add, first, strip);
    Write(fuel_, EmitBinary(out_, IrNodeTy::Sub, Read(fuel_), strip));
    const std::string body = out_.NewName("body");
    Enter(body);
    const Value index = Read(counter);
    {
      const Evaluator::Scope scope(values_);
      Define(symbol, index);
      EmitSteps(position + 1, loop.length);
      defined_.pop_back();
    }
    const Value next = out_.Emit(Int(64), 1, "add nsw ", index, ", 1");
    Write(counter, next);
    ContinueIf(Compare(IrNodeTy::GE, next, stop), body);
  }

  void EmitWhile(const Plan::Loop& loop, size_t position, const std::string& head,
                 const std::string& done) {
    Enter(head);
    ContinueIf(ElementOf(loop.test), done);
    EmitSteps(position + 1, loop.length);
    Write(fuel_, EmitBinary(out_, IrNodeTy::Sub, Read(fuel_), IndexConstant(1)));
  }

  size_t Emit(const Plan::Branch& branch, size_t position) {
    Either(
        ElementOf(branch.predicate), [&] { EmitSteps(position + 1, branch.true_length); },
        [&] { EmitSteps(position + 1 + branch.true_length, branch.false_length); });
    return branch.true_length + branch.false_length;
  }

  size_t Emit(const Plan::Inlined& step, size_t position) {
    const InlinedKernel& kernel = nest_.kernels.at(position);
    if (step.length == 0) {
      EmitKernel(kernel);
    } else {
      Either(
          Compare(IrNodeTy::LT, SizeOf(kernel.work), IndexConstant(kInlinedWork)),
          [&] { EmitKernel(kernel); }, [&] { HandBack(position, kernel.buffers); });
    }
    return step.length;
  }

  void EmitKernel(const InlinedKernel& kernel) {
    const std::string scratch = kernel.scratch < 0 ? "null" : AddressOf(kernel.scratch);
    for (const LoopProgram::Phase& phase : kernel.loops.phases) {
      const Evaluator::Scope scope(values_);
      BindChangingSymbols();
      EmitPhase(out_, values_, kernel.loops, phase.body, scratch,
                [&](int argument) { return PointerTo(kernel.buffers[argument]); });
    }
    if (!kernel.checks_indices) return;
    const std::string failed =
        out_.Define("getelementptr i8, i8* %context, i64 ", offsetof(runtime::CallContext, failed));
    const Value flag = out_.Emit(UInt(8), 1, "load i8, i8* ", failed);
    ContinueIf(Compare(IrNodeTy::EQ, flag, {"0", UInt(8)}), kExit, kLikely);
  }

  size_t Emit(const runtime::Requirement& requirement, size_t position) {
    FailUnless(Compare(IrNodeTy::GE, SizeOf(requirement.non_negative), IndexConstant(0)), position);
    return 0;
  }

  size_t Emit(const Plan::Assert& step, size_t position) {
    IsInRegister(step.buffer) ? FailUnless(ElementOf(step.buffer), position, {step.buffer})
                              : HandBack(position, {});
    return 0;
  }

  size_t Emit(const Plan::ReadSize& step, size_t position) {
    const Expr& symbol = plan_.symbols[step.symbol];
    const Value element = ElementOf(step.buffer);
    const Value value = EmitCast(out_, element, Int(64));
    const bool may_be_negative = IsSignedSymbol(symbol) && element.type.is_int();
    const Dim limit = ir::Min(LimitOf(symbol).value_or(ir::kSymbolLimit), ir::kSymbolLimit);
    const Value fits = EmitBinary(
        out_, IrNodeTy::And,
        Compare(IrNodeTy::GT, value, IndexConstant(may_be_negative ? -ir::kSymbolLimit : -1)),
        Compare(IrNodeTy::LT, value, SizeOf(limit)));
    FailUnless(fits, position, {step.buffer});
    Define(step.symbol, value);
    return 0;
  }

  size_t Emit(const Plan::SetSizes& step, size_t /*position*/) {
    std::vector<Value> values;
    values.reserve(step.sizes.size());
    for (const auto& [symbol, size] : step.sizes) values.push_back(SizeOf(size));
    for (size_t i = 0; i < values.size(); ++i) Write(changing_.at(step.sizes[i].first), values[i]);
    return 0;
  }

  size_t Emit(const Plan::NextKey& /*step*/, size_t position) {
    HandBack(position, {});
    Write(changing_.at(plan_.symbols.size() - 1), SymbolInFrame(plan_.symbols.size() - 1));
    return 0;
  }

  /// The elements are counted as a float, which cannot overflow. The runtime refuses too many.
  size_t Emit(const Plan::Reserve& step, size_t position) {
    Value elements = Constant(ir::Const(Float(64), 1));
    for (const Dim& length : plan_.buffers[step.buffer].shape)
      elements =
          EmitBinary(out_, IrNodeTy::Mul, elements, EmitCast(out_, SizeOf(length), Float(64)));
    const Slot& capacity = CapacityOf(step.buffer);
    Unless(Compare(IrNodeTy::LE, elements, Read(capacity)), [&] {
      HandBack(position, {});
      Write(capacity, elements);
    });
    return 0;
  }

  size_t Emit(const Plan::SwapBlocks& step, size_t position) {
    HandBack(position, {});
    const Value first = Read(CapacityOf(step.first));
    Write(CapacityOf(step.first), Read(CapacityOf(step.second)));
    Write(CapacityOf(step.second), first);
    return 0;
  }

  size_t Emit(const Plan::Copy& copy, size_t position) {
    const Plan::Buffer& buffer = plan_.buffers[copy.from];
    if (AtWorst(buffer.bytes()) > runtime::kSmallCopyBytes) {
      HandBack(position, {copy.from, copy.to});
    } else if (const auto count = static_cast<int>(ElementCount(buffer.shape).constant());
               count > 0) {
      const Address from{PointerTo(copy.from), buffer.type,      count,
                         IndexConstant(0),     IndexConstant(1), 1};
      Address to = from;
      to.base = PointerTo(copy.to);
      EmitStore(out_, to, EmitLoad(out_, from));
    }
    return 0;
  }

  size_t Emit(const Plan::Launch& launch, size_t position) {
    HandBack(position, launch.buffers);
    return 0;
  }

  size_t Emit(const Plan::PackedCall& call, size_t position) {
    std::vector<int> buffers = call.inputs;
    buffers.insert(buffers.end(), call.outputs.begin(), call.outputs.end());
    HandBack(position, buffers);
    return 0;
  }

  size_t Emit(const auto& /*step*/, size_t /*position*/) {
    throw InternalError("a loop on the CPU has a step that it cannot run");
  }

  // Calls of the runtime.

  /// Has the runtime run a step that uses these buffers.
  void HandBack(size_t position, const std::vector<int>& buffers) {
    for (const int buffer : buffers) Spill(buffer);
    SpillSymbols();
    CallRuntime(position);
    for (const int buffer : buffers) Reload(buffer);
  }

  /// The runtime runs the step again to raise its error.
  void FailUnless(const Value& holds, size_t position, const std::vector<int>& buffers = {}) {
    const std::string fails = out_.NewName("fails");
    const std::string passes = out_.NewName("passes");
    out_.Line("br ", holds, ", label ", passes, ", label ", fails, kLikely);
    out_.BeginBlock(fails);
    HandBack(position, buffers);
    Jump(kExit);
    out_.BeginBlock(passes);
  }

  void CallRuntime(size_t position) {
    constexpr std::string_view kFunction = "i8 (i8*, i64)*";
    const std::string member = out_.Define("getelementptr i8, i8* %context, i64 ",
                                           offsetof(runtime::CallContext, run_step));
    const std::string function =
        out_.Define("load ", kFunction, ", ", kFunction, "* ",
                    out_.Define("bitcast i8* ", member, " to ", kFunction, "*"));
    const Value result = out_.Emit(UInt(8), 1, "call i8 ", function, "(i8* %context, i64 ",
                                   position - nest_.position, ")");
    ContinueIf(out_.Emit(Bool(), 1, "trunc ", result, " to i1"), kExit, kLikely);
  }

  // Symbols.

  Value SymbolInFrame(size_t symbol) {
    return out_.Emit(Int(64), 1, "load i64, ", SymbolAddress(out_, symbol));
  }

  void Define(size_t symbol, const Value& value) {
    values_.Bind(plan_.symbols[symbol], value);
    defined_.emplace_back(symbol, value);
  }

  void BindChangingSymbols() {
    for (const auto& [symbol, slot] : changing_) values_.Bind(plan_.symbols[symbol], Read(slot));
  }

  Value SizeOf(const Dim& size) {
    const Evaluator::Scope scope(values_);
    BindChangingSymbols();
    return values_.Evaluate(size);
  }

  void SpillSymbols() {
    auto all = defined_;
    for (const auto& [symbol, slot] : changing_) all.emplace_back(symbol, Read(slot));
    for (const auto& [symbol, value] : all)
      out_.Line("store ", value, ", ", SymbolAddress(out_, symbol));
  }

  // Buffers.

  bool IsInRegister(int buffer) const {
    return !plan_.buffers[buffer].has_block && ElementCount(plan_.buffers[buffer].shape) == 1;
  }

  const Slot& RegisterOf(int buffer) {
    const Type type = StoredType(plan_.buffers[buffer].type);
    if (!registers_.contains(buffer)) registers_[buffer] = {out_.Allocate(type, 1), type};
    return registers_[buffer];
  }

  /// The elements that its block is known to hold. It is first asked for at the function's entry.
  const Slot& CapacityOf(int buffer) {
    if (!capacities_.contains(buffer))
      capacities_[buffer] = NewSlot(Constant(ir::Const(Float(64), -1)));
    return capacities_[buffer];
  }

  std::string AddressOf(int buffer) {
    return addresses_.contains(buffer) ? addresses_[buffer] : BufferAddress(out_, buffer);
  }

  Slot InMemory(int buffer) {
    const Type type = StoredType(plan_.buffers[buffer].type);
    return {Str(TypeName(type), "* ", TypedPointer(out_, AddressOf(buffer), type)), type};
  }

  std::string PointerTo(int buffer) {
    const std::string pointer =
        (IsInRegister(buffer) ? RegisterOf(buffer) : InMemory(buffer)).pointer;
    return pointer.substr(pointer.find(' ') + 1);
  }

  Value ElementOf(int buffer) {
    return EmitLoad(out_, {PointerTo(buffer), plan_.buffers[buffer].type, 1, IndexConstant(0)});
  }

  void Spill(int buffer) {
    if (IsInRegister(buffer) && written_.contains(buffer))
      Write(InMemory(buffer), Read(RegisterOf(buffer)));
  }

  void Reload(int buffer) {
    if (IsInRegister(buffer)) Write(RegisterOf(buffer), Read(InMemory(buffer)));
  }

  // Instructions.

  static constexpr std::string_view kLikely = R"(, !prof !{!"branch_weights", i32 100000, i32 1})";

  Slot NewSlot(const Value& first) {
    Slot slot{out_.Allocate(first.type, 1), first.type};
    Write(slot, first);
    return slot;
  }

  Value Read(const Slot& slot) {
    return out_.Emit(slot.type, 1, "load ", TypeName(slot.type), ", ", slot.pointer, ", align 1");
  }

  void Write(const Slot& slot, const Value& value) {
    out_.Line("store ", value, ", ", slot.pointer, ", align 1");
  }

  Value Compare(IrNodeTy kind, const Value& a, const Value& b) {
    return EmitBinary(out_, kind, a, b);
  }

  void Jump(const std::string& label) { out_.Line("br label ", label); }

  void Enter(const std::string& label) {
    Jump(label);
    out_.BeginBlock(label);
  }

  void ContinueIf(const Value& condition, const std::string& otherwise,
                  std::string_view hint = "") {
    const std::string next = out_.NewName("next");
    out_.Line("br ", condition, ", label ", next, ", label ", otherwise, hint);
    out_.BeginBlock(next);
  }

  void Either(const Value& condition, const std::function<void()>& if_true,
              const std::function<void()>& if_false, std::string_view hint = "") {
    const std::string otherwise = out_.NewName("else");
    const std::string after = out_.NewName("after");
    ContinueIf(condition, otherwise, hint);
    if_true();
    Jump(after);
    out_.BeginBlock(otherwise);
    if_false();
    Enter(after);
  }

  void Unless(const Value& usual, const std::function<void()>& rarely) {
    Either(usual, [] {}, rarely, kLikely);
  }

  const Plan& plan_;
  const OutermostLoop& nest_;
  LlvmWriter out_;
  Evaluator values_;
  Slot fuel_;  // The iterations until the next poll.

  std::map<size_t, Slot> changing_;                // The symbols that SetSizes and NextKey change.
  std::vector<std::pair<size_t, Value>> defined_;  // The counters and sizes that are in scope.

  std::set<int> written_;  // By this code, rather than by the runtime.
  std::map<int, std::string> addresses_;
  std::map<int, Slot> registers_;
  std::map<int, Slot> capacities_;
};

}  // namespace

std::string EmitLoop(const Plan& plan, const OutermostLoop& nest) {
  return LoopEmitter(plan, nest).Run();
}

}  // namespace cinn::backend::cpu
