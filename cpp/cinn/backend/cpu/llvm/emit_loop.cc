#include "cinn/backend/cpu/llvm/emit_loop.h"

#include <algorithm>

#include "cinn/backend/cpu/llvm/emit_lanes.h"
#include "cinn/backend/cpu/llvm/emit_module.h"
#include "cinn/backend/cpu/llvm/instructions.h"
#include "cinn/backend/cpu/loops/unrolling.h"
#include "cinn/runtime/native_call.h"

namespace cinn::backend::cpu {
namespace {

using ir::IrNodeTy;
using runtime::Plan;

/// An innermost loop of so few iterations counts as a part of the iteration that holds it.
constexpr int64_t kUncountedIterations = 16;

class LoopEmitter : LoopFunction {
 public:
  LoopEmitter(FlowWriter& out, const Plan& plan, const OutermostLoop& nest, const LoopRoles& roles,
              size_t position)
      : LoopFunction(out, plan, nest, roles, position), roles_(roles), position_(position) {}

  void Run() && {
    EmitSteps(position_, 1);
    Finish();
  }

 private:
  void EmitSteps(size_t first, size_t count) {
    const Scope scope(*this);
    for (size_t position = first; position < first + count; ++position) {
      position +=
          std::visit([&](const auto& step) { return Emit(step, position); }, plan.steps[position]);
    }
  }

  // Each of these gives the number of steps that are nested in its own.

  size_t Emit(const Plan::Loop& loop, size_t position) {
    if (!loop.counter) {
      out.While([&] { return ElementOf(loop.test); },
                [&] {
                  EmitSteps(position + 1, loop.length);
                  Spend(IndexConstant(1));
                });
    } else if (!roles_.shared.contains(position)) {
      EmitFor(position, IndexConstant(0), SizeOf(CountOf(plan, loop)));
    } else if (position == position_) {
      EmitFor(position, {"%begin", Int(64)}, {"%end", Int(64)});
    } else {
      const Value count = SizeOf(CountOf(plan, loop));
      const std::set<int>& buffers = nest.independent.at(position).outer_buffers;
      out.Either(
          Apply(IrNodeTy::LT, count, IndexConstant(roles_.shared.at(position).fewest_iterations)),
          [&] { Call(position, count); },
          [&] { HandBack(position, {buffers.begin(), buffers.end()}); });
    }
    return loop.length;
  }

  /// The iterations go in strips, so that the innermost loop has no call in it.
  void EmitFor(size_t position, const Value& begin, const Value& end) {
    if (roles_.in_lanes.contains(position))
      return EmitInLanes(*this, roles_.in_lanes.at(position), begin, end);
    const Plan::Loop& loop = LoopAt(plan, position);
    const auto is_loop = [](const Plan::Step& x) { return std::holds_alternative<Plan::Loop>(x); };
    const bool is_counted = position == position_ ||
                            AtWorst(CountOf(plan, loop)) > kUncountedIterations ||
                            std::ranges::any_of(StepsIn(plan, position), is_loop);
    const Slot counter = out.NewSlot(begin);
    out.While([&] { return Apply(IrNodeTy::LT, out.Read(counter), end); },
              [&] {
                if (!is_counted) return EmitStrip(position, counter, end);
                const Value first = out.Read(counter);
                const Value strip = EmitBound(out, IrNodeTy::Min, Apply(IrNodeTy::Sub, end, first),
                                              IndexConstant(kIterationsBetweenPolls));
                EmitStrip(position, counter, Apply(IrNodeTy::Add, first, strip));
                Spend(strip);
              });
  }

  /// One iteration or more, until the counter reaches `stop`.
  void EmitStrip(size_t position, const Slot& counter, const Value& stop) {
    const Plan::Loop& loop = LoopAt(plan, position);
    const std::string body = out.NewName("body");
    out.Enter(body);
    const Value index = out.Read(counter);
    {
      const Scope scope(*this);
      Define(loop.counter.value_or(0), index);
      EmitSteps(position + 1, loop.length);
    }
    const Value next = out.Emit(Int(64), 1, "add nsw ", index, ", 1");
    out.Write(counter, next);
    out.ContinueIf(Apply(IrNodeTy::GE, next, stop), body);
  }

  size_t Emit(const Plan::Branch& branch, size_t position) {
    out.Either(
        ElementOf(branch.predicate), [&] { EmitSteps(position + 1, branch.true_length); },
        [&] { EmitSteps(position + 1 + branch.true_length, branch.false_length); });
    return branch.true_length + branch.false_length;
  }

  size_t Emit(const Plan::Inlined& step, size_t position) {
    const InlinedKernel& kernel = nest.kernels.at(position);
    if (step.length == 0) {
      EmitKernel(kernel);
    } else {
      out.Either(
          Apply(IrNodeTy::LT, SizeOf(kernel.work), IndexConstant(kInlinedWork)),
          [&] { EmitKernel(kernel); }, [&] { HandBack(position, kernel.buffers); });
    }
    return step.length;
  }

  void EmitKernel(const InlinedKernel& kernel) {
    const std::string scratch = kernel.scratch < 0 ? "null" : AddressOf(kernel.scratch);
    // Scalar code finds a bad index only in its rare branches.
    if (kernel.checks_indices && kernel.is_unrolled)
      values.after_unusual = [&] { ExitIfIndexWasBad(); };
    for (const LoopProgram::Phase& phase : kernel.loops.phases) {
      const Scope scope(*this);
      BindChangingSymbols();
      EmitPhase(out, values, kernel.loops, phase.body, scratch,
                [&](int argument) { return PointerTo(kernel.buffers[argument]); });
    }
    values.after_unusual = {};
    if (kernel.checks_indices && !kernel.is_unrolled) ExitIfIndexWasBad();
  }

  size_t Emit(const runtime::Requirement& requirement, size_t position) {
    FailUnless(Apply(IrNodeTy::GE, SizeOf(requirement.non_negative), IndexConstant(0)), position);
    return 0;
  }

  size_t Emit(const Plan::Assert& step, size_t position) {
    ElementCount(plan.buffers[step.buffer].shape) == 1
        ? FailUnless(ElementOf(step.buffer), position, {step.buffer})
        : HandBack(position, {step.buffer});
    return 0;
  }

  size_t Emit(const Plan::ReadSize& step, size_t position) {
    const ir::Expr& symbol = plan.symbols[step.symbol];
    const Value element = ElementOf(step.buffer);
    FailUnless(Fits(symbol, element, SizeOf(LimitOfReading(symbol))), position, {step.buffer});
    Define(step.symbol, EmitCast(out, element, Int(64)));
    return 0;
  }

  size_t Emit(const Plan::SetSizes& step, size_t /*position*/) {
    std::vector<Value> sizes;
    sizes.reserve(step.sizes.size());
    for (const auto& [symbol, size] : step.sizes) sizes.push_back(SizeOf(size));
    for (size_t i = 0; i < sizes.size(); ++i) Change(step.sizes[i].first, sizes[i]);
    return 0;
  }

  size_t Emit(const Plan::NextKey& /*step*/, size_t position) {
    HandBack(position, {});
    Change(plan.symbols.size() - 1, SymbolInFrame(plan.symbols.size() - 1));
    return 0;
  }

  /// The elements are counted as a float, which cannot overflow. The runtime refuses too many.
  size_t Emit(const Plan::Reserve& step, size_t position) {
    Value elements = Constant(ir::Const(Float(64), 1));
    for (const Dim& length : plan.buffers[step.buffer].shape)
      elements = Apply(IrNodeTy::Mul, elements, EmitCast(out, SizeOf(length), Float(64)));
    const Slot& capacity = CapacityOf(step.buffer);
    out.Unless(Apply(IrNodeTy::LE, elements, out.Read(capacity)), [&] {
      HandBack(position, {step.buffer});
      out.Write(capacity, elements);
    });
    return 0;
  }

  size_t Emit(const Plan::SwapBlocks& step, size_t /*position*/) {
    SwapBlocks(step.first, step.second);
    return 0;
  }

  size_t Emit(const Plan::Copy& copy, size_t position) {
    const Plan::Buffer& buffer = plan.buffers[copy.from];
    if (AtWorst(buffer.bytes()) > runtime::kSmallCopyBytes) {
      HandBack(position, {copy.from, copy.to});
      return 0;
    }
    const auto count = static_cast<int>(ElementCount(buffer.shape).constant());
    const int lanes = AreScalars(count) ? 1 : count;
    for (int i = 0; i < count; i += lanes) {
      Address at{PointerTo(copy.from), buffer.type, lanes, IndexConstant(i), IndexConstant(1), 1};
      const Value elements = EmitLoad(out, at);
      at.base = PointerTo(copy.to);
      EmitStore(out, at, elements);
    }
    return 0;
  }

  size_t Emit(const Plan::Launch& launch, size_t position) {
    HandBack(position, launch.buffers);
    return 0;
  }

  void EmitNative(const Plan::PackedCall& call) {
    std::vector<Value> arguments;
    for (const int buffer : std::span(call.inputs).subspan(1))
      arguments.push_back(ElementOf(buffer));
    const Type result = plan.buffers[call.outputs.at(0)].type;
    const std::string type =
        Str(TypeName(result), " (", Join(arguments, ", ", &Value::type_name), ")*");
    const std::string callee = out.Define("inttoptr ", ElementOf(call.inputs[0]), " to ", type);
    EmitStore(out, ElementAt(call.outputs[0]),
              out.Emit(result, 1, "call ", TypeName(result), " ", callee, "(",
                       Join(arguments, ", "), ")"));
  }

  size_t Emit(const Plan::PackedCall& call, size_t position) {
    if (runtime::IsNative(call)) {
      EmitNative(call);
      return 0;
    }
    std::vector<int> buffers = call.inputs;
    buffers.insert(buffers.end(), call.outputs.begin(), call.outputs.end());
    HandBack(position, buffers);
    return 0;
  }

  size_t Emit(const auto& /*step*/, size_t /*position*/) {
    throw InternalError("a loop on the CPU has a step that it cannot run");
  }

  /// The runtime runs the step again to raise its error.
  void FailUnless(const Value& holds, size_t position, const std::vector<int>& buffers = {}) {
    out.Unless(holds, [&] {
      Report(position, buffers);
      ExitUnless({"false", Bool()});
    });
  }

  Value ElementOf(int buffer) { return EmitLoad(out, ElementAt(buffer)); }
  Value Apply(IrNodeTy kind, const Value& a, const Value& b) { return EmitBinary(out, kind, a, b); }

  const LoopRoles& roles_;
  size_t position_;  // Of the loop that the function is for.
};

}  // namespace

LoopModule EmitLoop(const Plan& plan, const OutermostLoop& nest, const LoopRoles& roles) {
  LoopModule module;
  for (const auto& [position, shared] : roles.shared) module.positions.push_back(position);
  if (!roles.shared.contains(nest.position)) module.positions.push_back(nest.position);
  FlowWriter out;
  for (const size_t position : module.positions)
    LoopEmitter(out, plan, nest, roles, position).Run();
  module.source = out.Text();
  return module;
}

}  // namespace cinn::backend::cpu
