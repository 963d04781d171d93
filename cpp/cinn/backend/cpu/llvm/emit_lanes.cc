#include "cinn/backend/cpu/llvm/emit_lanes.h"

#include <algorithm>

#include "cinn/backend/cpu/llvm/instructions.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using ir::IrNodeTy;
using runtime::Plan;

class LaneEmitter {
 public:
  LaneEmitter(LoopFunction& function, const LaneLoop& loop)
      : function_(function), out_(function.out), plan_(function.plan), loop_(loop) {}

  void Run(const Value& begin, const Value& end) && {
    const runtime::Reductions& reductions =
        function_.nest.independent.at(loop_.position).reductions;
    for (const auto& [buffer, combiner] : reductions) {
      const Value first = EmitLoad(out_, function_.ElementAt(buffer));
      registers_[buffer] = {out_.NewSlot(combiner == IrNodeTy::Add
                                             ? Resize(out_, first, combiner, loop_.lanes)
                                             : InAllLanes(first))};
    }
    const Slot counter = out_.NewSlot(begin);
    out_.While([&] { return Apply(IrNodeTy::LT, out_.Read(counter), end); },
               [&] {
                 first_ = out_.Read(counter);
                 EmitIterations(Apply(IrNodeTy::Sub, end, first_));
                 out_.Write(counter, Apply(IrNodeTy::Add, first_, IndexConstant(loop_.lanes)));
                 function_.Spend(IndexConstant(1));
               });
    for (const auto& [buffer, combiner] : reductions) {
      const Value total = Resize(out_, out_.Read(registers_.at(buffer)[0]), combiner, 1);
      EmitStore(out_, function_.ElementAt(buffer), total);
    }
  }

 private:
  /// Steps that run for the same lanes.
  struct Block {
    size_t first;
    size_t end;
    /// If a buffer is used only from this step to `end`, nothing reads what an idle lane holds.
    size_t reach;
    Slot mask;  // It holds in some lane, since the block is left once none remains.
    std::string exit;
  };

  void Declare(int number) {
    const Plan::Buffer& buffer = plan_.buffers[number];
    for (int64_t i = 0; i < ElementCount(buffer.shape).constant(); ++i)
      registers_[number].push_back(out_.NewSlot({"zeroinitializer", buffer.type, loop_.lanes}));
  }

  void EmitIterations(const Value& left) {
    for (const int buffer : function_.nest.independent.at(loop_.position).own) Declare(buffer);
    const Value all = Below(EmitBound(out_, IrNodeTy::Min, left, IndexConstant(loop_.lanes)));
    survivors_ = out_.NewSlot(IndexConstant(loop_.lanes));
    EmitBlock(loop_.position + 1, LoopAt(plan_, loop_.position).length, all);
    function_.ExitUnless(Apply(IrNodeTy::EQ, out_.Read(survivors_), IndexConstant(loop_.lanes)));
  }

  /// `mask` must hold in some lane. A lane that leaves a block that `repeats` never returns to it,
  /// and so does not need the values that the steps before it have started.
  void EmitBlock(size_t first, size_t count, const Value& mask, bool repeats = false) {
    const LoopFunction::Scope scope(function_);
    const size_t sizes = sizes_.size();
    const Block outer = std::exchange(block_, {first, first + count, repeats ? block_.first : first,
                                               out_.NewSlot(mask), out_.NewName("idle")});
    for (size_t position = first; position < first + count; ++position) {
      position +=
          std::visit([&](const auto& step) { return Emit(step, position); }, plan_.steps[position]);
    }
    out_.Enter(block_.exit);
    block_ = outer;
    sizes_.resize(sizes);
  }

  /// Runs a nested block in the lanes of `mask`, and then goes on without those that have failed.
  void EmitNested(size_t first, size_t count, const Value& mask, bool repeats = false) {
    const int checks = checks_;
    EmitBlock(first, count, mask, repeats);
    if (checks_ == checks) return;
    const Value survivors = out_.Read(survivors_);
    out_.Unless(Apply(IrNodeTy::EQ, survivors, IndexConstant(loop_.lanes)),
                [&] { KeepBelow(survivors); });
  }

  // Each of these gives the number of steps that are nested in its own.

  size_t Emit(const Plan::Loop& loop, size_t position) {
    const Value count = loop.counter ? SizeOf(CountOf(plan_, loop)) : Value();
    const Slot counter = out_.NewSlot(IndexConstant(0));
    const Slot running = out_.NewSlot(out_.Read(block_.mask));
    Value mask;
    const auto goes_on = [&] {
      const Value index = out_.Splat(out_.Read(counter), count.lanes);
      const Value test = loop.counter ? Apply(IrNodeTy::LT, index, count) : ElementOf(loop.test);
      mask = Both(out_.Read(block_.mask), out_.Read(running));
      if (test.lanes == 1) return test;
      out_.Write(running, mask = Both(mask, test));
      return EmitAny(out_, mask);
    };
    out_.While(goes_on, [&] {
      const LoopFunction::Scope scope(function_);
      const Value index = out_.Read(counter);
      if (loop.counter) function_.Define(*loop.counter, index);
      EmitNested(position + 1, loop.length, mask, /*repeats=*/true);
      out_.Write(counter, Apply(IrNodeTy::Add, index, IndexConstant(1)));
      function_.Spend(IndexConstant(1));
    });
    return loop.length;
  }

  size_t Emit(const Plan::Branch& branch, size_t position) {
    const auto side = [&](size_t first, size_t count, const Value& test) {
      if (count == 0) return;
      const Value mask = Active(test);
      out_.Either(EmitAny(out_, mask), [&] { EmitNested(first, count, mask); }, [] {});
    };
    const Value test = ElementOf(branch.predicate);
    side(position + 1, branch.true_length, test);
    side(position + 1 + branch.true_length, branch.false_length,
         EmitUnary(out_, IrNodeTy::Not, test));
    return branch.true_length + branch.false_length;
  }

  size_t Emit(const Plan::Inlined& /*step*/, size_t position) {
    EmitStores(position);
    if (function_.nest.kernels.at(position).checks_indices) function_.ExitIfIndexWasBad();
    return 0;
  }

  size_t Emit(const Plan::Copy& /*step*/, size_t position) {
    EmitStores(position);
    return 0;
  }

  size_t Emit(const runtime::Requirement& requirement, size_t position) {
    const Value room = SizeOf(requirement.non_negative);
    FailUnless(Apply(IrNodeTy::GE, room, {"zeroinitializer", Int(64), room.lanes}), position);
    return 0;
  }

  size_t Emit(const Plan::Assert& step, size_t position) {
    FailUnless(ElementOf(step.buffer), position, step.buffer);
    return 0;
  }

  size_t Emit(const Plan::ReadSize& step, size_t position) {
    const Expr& symbol = plan_.symbols[step.symbol];
    const Value element = InAllLanes(ElementOf(step.buffer));
    FailUnless(function_.Fits(symbol, element, InAllLanes(SizeOf(LimitOfReading(symbol)))),
               position, step.buffer);
    sizes_.emplace_back(step.symbol, EmitCast(out_, element, Int(64)));
    function_.values.Bind(loop_.symbols.at(symbol), sizes_.back().second);
    return 0;
  }

  size_t Emit(const Plan::PackedCall& /*step*/, size_t position) {
    FailUnless({"false", Bool()}, position);
    return 0;
  }

  size_t Emit(const auto& /*step*/, size_t /*position*/) {
    throw InternalError("a loop in vector lanes has a step that it cannot run");
  }

  void EmitStores(size_t position) {
    const LaneLoop::Stores& step = loop_.stores.at(position);
    Evaluator& values = function_.values;
    const Evaluator::Scope scope(values);
    const Value mask = BindLanes();
    for (const int number : step.in_memory) {
      const Plan::Buffer& buffer = plan_.buffers[number];
      values.BindBuffer(number, buffer.type, ElementCount(buffer.shape),
                        function_.PointerTo(number));
    }
    for (const auto& [load, offset] : step.in_registers)
      values.Bind(load, out_.Read(registers_.at(static_cast<int>(load.payload()))[offset]));
    for (const ir::Store& store : step.stores) values.Evaluate(store.value);
    for (const ir::Store& store : step.stores) {
      Value value = InAllLanes(values.Evaluate(store.value));
      const Expr condition = ConditionOf(store.value);
      if (!registers_.contains(store.buffer)) {
        EmitStore(out_, values.AddressOf(store.buffer, store.offset, condition), value);
        continue;
      }
      const Slot& slot = registers_.at(store.buffer)[store.offset.payload()];
      if (!condition.is_true())
        value = EmitSelect(out_, values.Evaluate(condition), value, out_.Read(slot));
      const auto& [first, last] = loop_.uses.at(store.buffer);
      if (first < block_.reach || last >= block_.end)
        value = EmitSelect(out_, mask, value, out_.Read(slot));
      out_.Write(slot, value);
    }
  }

  /// The runtime raises the error of the first lane that fails. Earlier lanes go on, since one of
  /// them may yet fail too, and its error is the one that counts.
  void FailUnless(const Value& holds, size_t position, int buffer = -1) {
    ++checks_;
    const Value fails = Active(EmitUnary(out_, IrNodeTy::Not, holds));
    out_.Unless(EmitUnary(out_, IrNodeTy::Not, EmitAny(out_, fails)), [&] {
      const Value numbers = LaneNumbers(Int(64), loop_.lanes);
      const Value lane =
          Resize(out_, EmitSelect(out_, fails, numbers, InAllLanes(IndexConstant(loop_.lanes))),
                 IrNodeTy::Min, 1);
      const auto in_lane = [&](const Value& vector) {
        return out_.Emit(vector.type, 1, "extractelement ", vector, ", ", lane);
      };
      const LoopFunction::Scope scope(function_);
      function_.Define(LoopAt(plan_, loop_.position).counter.value_or(0),
                       Apply(IrNodeTy::Add, first_, lane));
      for (const auto& [symbol, vector] : sizes_) function_.Define(symbol, in_lane(vector));
      std::vector<int> outer;
      if (registers_.contains(buffer)) {
        const Value element = in_lane(ElementOf(buffer));
        EmitStore(out_, function_.ElementInFrame(buffer), element);
      } else if (buffer >= 0) {
        outer.push_back(buffer);
      }
      function_.Report(position, outer);
      out_.Write(survivors_, lane);
      KeepBelow(lane);
    });
  }

  void KeepBelow(const Value& lane) {
    const Value mask = Active(Below(lane));
    out_.Write(block_.mask, mask);
    out_.ContinueIf(EmitAny(out_, mask), block_.exit);
  }

  Value BindLanes() {
    Value mask = out_.Read(block_.mask);
    function_.BindChangingSymbols();
    function_.values.BindLanes({loop_.axis, loop_.lanes, mask}, first_);
    return mask;
  }

  // These two give a scalar for what is the same in all lanes.

  Value SizeOf(const Dim& size) {
    const Evaluator::Scope scope(function_.values);
    BindLanes();
    return function_.values.Evaluate(Substitute(size, loop_.symbols));
  }
  Value ElementOf(int buffer) {
    return registers_.contains(buffer) ? out_.Read(registers_.at(buffer)[0])
                                       : EmitLoad(out_, function_.ElementAt(buffer));
  }

  Value InAllLanes(const Value& value) { return out_.Splat(value, loop_.lanes); }
  Value Both(const Value& mask, const Value& test) {
    return Apply(IrNodeTy::And, mask, InAllLanes(test));
  }
  Value Active(const Value& test) { return Both(out_.Read(block_.mask), test); }
  Value Below(const Value& lane) {
    return Apply(IrNodeTy::LT, LaneNumbers(Int(32), loop_.lanes),
                 InAllLanes(EmitCast(out_, lane, Int(32))));
  }
  Value Apply(IrNodeTy kind, const Value& a, const Value& b) {
    return EmitBinary(out_, kind, a, b);
  }

  LoopFunction& function_;
  FlowWriter& out_;
  const Plan& plan_;
  const LaneLoop& loop_;

  Value first_;     // The iteration in the first lane.
  Slot survivors_;  // The number of lanes before the first that has failed.
  int checks_ = 0;  // How many have been emitted.
  Block block_;
  std::map<int, std::vector<Slot>> registers_;   // A vector for each element of a buffer.
  std::vector<std::pair<size_t, Value>> sizes_;  // The symbols in scope that ReadSize has set.
};

}  // namespace

void EmitInLanes(LoopFunction& function, const LaneLoop& loop, const Value& begin,
                 const Value& end) {
  LaneEmitter(function, loop).Run(begin, end);
}

}  // namespace cinn::backend::cpu
