#include "cinn/backend/cpu/llvm/emit_module.h"

#include <algorithm>
#include <array>

#include "cinn/backend/cpu/llvm/dot_products.h"
#include "cinn/backend/cpu/llvm/evaluator.h"
#include "cinn/backend/cpu/llvm/instructions.h"
#include "cinn/backend/cpu/llvm/shuffles.h"
#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/ir/walk.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using ir::IrNodeTy;

class PhaseEmitter {
 public:
  PhaseEmitter(LlvmWriter& out, Evaluator& values) : out_(out), values_(values) {}

  void EmitWhole(const ir::Block& body) {
    Emit(body);
    // Streaming stores are not ordered with the ones that tell other threads of the results.
    if (streams_) out_.Line("fence seq_cst");
  }

  void operator()(const ir::For& loop) {
    // A masked tail runs once, and is the slowest code to compile.
    if (loop.unrolled && !values_.lanes().mask.defined()) return EmitUnrolled(loop);
    const Dim length = loop.end - loop.begin;
    const Value begin = values_.Evaluate(loop.begin);
    if (length.is_constant() && loop.step.is_constant() &&
        length.constant() <= loop.step.constant()) {
      const auto active = static_cast<int>(std::min<int64_t>(length.constant(), loop.lanes));
      if (active > 0) EmitIteration(loop, begin, IndexConstant(active), active);
      return;
    }
    const Value end = values_.Evaluate(loop.end);
    const Value step = values_.Evaluate(loop.step);
    const std::string before = out_.current_block();
    const std::string head = out_.NewName("loop");
    const std::string latch = out_.NewName("latch");
    const std::string after = out_.NewName("done");
    const Value next{out_.NewName("next"), Int(64)};
    const auto continue_if_before_end = [&](const Value& position) {
      const Value more = EmitBinary(out_, IrNodeTy::LT, position, end);
      out_.Line("br ", more, ", label ", head, ", label ", after);
    };
    continue_if_before_end(begin);
    out_.BeginBlock(head);
    const Value position = out_.Emit(Int(64), 1, "phi i64 [", begin.name, ", ", before, "], [",
                                     next.name, ", ", latch, "]");
    const Evaluator::Scope scope(values_);
    values_.EnterLoop(loop.var, loop.lanes);
    EmitIteration(loop, position,
                  loop.masked ? EmitBinary(out_, IrNodeTy::Sub, end, position) : Value{});
    out_.Line("br label ", latch);
    out_.BeginBlock(latch);
    out_.Line(next.name, " = add nsw ", position, ", ", step.name);
    continue_if_before_end(next);
    out_.BeginBlock(after);
  }

  void operator()(const ir::Let& let) {
    const Value value = values_.Evaluate(let.value);
    // Unless it is frozen, LLVM takes a named offset apart and adds it up again in inner loops.
    if (let.var.defined())
      values_.Bind(let.var, out_.Emit(value.type, value.lanes, "freeze ", value));
  }

  void operator()(const ir::Store& store) {
    const Address address = values_.AddressOf(store.buffer, store.offset, ConditionOf(store.value));
    const Value value = Result(store.value, address.type, address.lanes);
    if (address.records.defined()) return fields_.push_back({address, value});
    if (!store.streams.defined()) return EmitStore(out_, address, value);
    streams_ = true;
    const std::array labels = {out_.NewName("cached"), out_.NewName("streamed")};
    const std::string after = out_.NewName("stored");
    out_.Line("br ", values_.Evaluate(store.streams), ", label ", labels[1], ", label ", labels[0]);
    for (const bool streaming : {false, true}) {
      out_.BeginBlock(labels[streaming]);
      EmitStore(out_, address, value, streaming);
      out_.Line("br label ", after);
    }
    out_.BeginBlock(after);
  }

  void operator()(const ir::Update& update) {
    Address address = values_.AddressOf(update.buffer, update.offset);
    address.is_fresh = true;
    const Value value = Result(update.value, address.type, address.lanes);
    EmitStore(out_, address, EmitBinary(out_, update.combiner, EmitLoad(out_, address), value));
  }

  void operator()(const ir::DeclareAccumulator& declare) {
    const Type type = declare.var.type();
    // LLVM would carry more bools than a register has bytes through a loop one by one.
    const Type held = type.is_bool() && declare.lanes > 16 ? UInt(8) : type;
    const std::string slot = out_.Allocate(held, declare.lanes);
    const Value identity = EmitCast(out_, Constant(Identity(declare.combiner, type)), held);
    out_.Line("store ", out_.Splat(identity, declare.lanes), ", ", slot, ", align 16");
    accumulators_[declare.var] = {slot, declare.combiner, declare.lanes, held};
  }

  void operator()(const ir::Accumulate& accumulate) {
    const auto& [slot, combiner, lanes, held] = accumulators_.at(accumulate.var);
    const Type type = accumulate.var.type();
    const Evaluator::Lanes& loop = values_.lanes();
    if (IsCall(accumulate.value, ir::Builtin::kProduct) ||
        IsCall(accumulate.value, ir::Builtin::kNativeDot)) {
      const Value sum = AddGemm(accumulate.value, Read(accumulate.var));
      return out_.Line("store ", sum, ", ", slot, ", align 16");
    }
    const bool nested = accumulators_.contains(accumulate.value);
    Value value = Result(accumulate.value, type, nested && loop.count == 1 ? lanes : loop.count);
    if (loop.mask.defined()) {
      value = EmitSelect(out_, loop.mask, value,
                         out_.Splat(Constant(Identity(combiner, type)), loop.count));
    }
    value = EmitCast(out_, Resize(out_, value, combiner, lanes), held);
    const Value sum = EmitBinary(out_, combiner, Read(accumulate.var), value);
    out_.Line("store ", sum, ", ", slot, ", align 16");
  }

  void operator()(const ir::TransposeBlock& block) {
    const Evaluator::Lanes loop = values_.lanes();
    std::vector<Value> rows;
    for (int i = 0; i < loop.count; ++i) {
      Expr row = block.source;
      const Dim position =
          Dim::Of(block.row) + (block.rows == loop.count ? i : ir::Min(i, block.rows - 1));
      Rewrite(row, {{block.row, position.expr()}});
      // A row whose guard is false is a scalar.
      rows.push_back(out_.Splat(values_.Evaluate(row), loop.count));
    }
    Transpose(out_, rows);
    Address address = values_.AddressOf(block.buffer, block.offset);
    const Value stride = std::exchange(address.stride, IndexConstant(1));
    address.constant_stride = 1;
    address.mask = {};
    address.active = 0;
    for (const Value& row : rows) {
      EmitStore(out_, address, row);
      address.offset = EmitBinary(out_, IrNodeTy::Add, address.offset, stride);
    }
  }

  void operator()(const ir::Prefetch& prefetch) {
    const Expr& load = prefetch.load;
    EmitPrefetch(out_, values_.AddressOf(load));
  }

 private:
  struct Accumulator {
    std::string slot;
    IrNodeTy combiner;
    int lanes;
    Type held;
  };

  void Emit(const ir::Block& block) {
    for (const ir::Stmt& stmt : block) stmt.Visit(*this);
  }

  void EmitUnrolled(const ir::For& loop) {
    for (int64_t i = loop.begin.constant(); i < loop.end.constant(); ++i) {
      const Evaluator::Scope scope(values_);
      values_.BindStep(loop.var, i);
      Emit(loop.body);
    }
  }

  /// `left` is the distance to the loop's end, which a masked loop needs, and `active` its value if
  /// that is known.
  void EmitIteration(const ir::For& loop, const Value& position, const Value& left,
                     int active = 0) {
    const Evaluator::Scope scope(values_);
    if (loop.lanes == 1) {
      values_.Bind(loop.var, position);
    } else if (loop.masked) {
      values_.BindLanes({loop.var, loop.lanes, Mask(left, loop.lanes), active}, position);
    } else {
      values_.BindLanes({loop.var, loop.lanes}, position);
    }
    std::vector<Field> outer = std::exchange(fields_, {});
    Emit(loop.body);
    EmitFields(out_, std::exchange(fields_, std::move(outer)));
  }

  Value Mask(const Value& left, int lanes) {
    const Value active = EmitBound(out_, IrNodeTy::Min, left, IndexConstant(lanes));
    return EmitBinary(out_, IrNodeTy::LT, LaneNumbers(Int(32), lanes),
                      out_.Splat(EmitCast(out_, active, Int(32)), lanes));
  }

  Value Read(const Expr& accumulator) {
    const auto& [slot, combiner, lanes, held] = accumulators_.at(accumulator);
    return out_.Emit(held, lanes, "load ", TypeName(held, lanes), ", ", slot, ", align 16");
  }

  Value AddGemm(const Expr& product, const Value& sum) {
    if (IsDot(BuiltinOf(product))) {
      std::vector<Value> words;
      for (const Expr& word : product.operands())
        words.push_back(Result(word, word.type(), sum.lanes));
      return EmitDot(out_, BuiltinOf(product), words, sum);
    }
    const Value a = Result(product.operand(0), sum.type, sum.lanes);
    const Value b = Result(product.operand(1), sum.type, sum.lanes);
    if (sum.type.is_float()) return EmitCall(out_, ir::Builtin::kMulAdd, {a, b, sum});
    return EmitBinary(out_, IrNodeTy::Add, sum, EmitBinary(out_, IrNodeTy::Mul, a, b));
  }

  /// An expression, or the results in an accumulator, as a `type` of `lanes` lanes.
  Value Result(const Expr& value, Type type, int lanes) {
    const auto accumulator = accumulators_.find(value);
    const Value result = accumulator == accumulators_.end()
                             ? values_.Evaluate(value)
                             : Resize(out_, Read(value), accumulator->second.combiner, lanes);
    return out_.Splat(EmitCast(out_, result, type), lanes);
  }

  LlvmWriter& out_;
  Evaluator& values_;
  std::unordered_map<Expr, Accumulator> accumulators_;
  std::vector<Field> fields_;  // Stores that wait for the end of the iteration.
  bool streams_ = false;
};

}  // namespace

void EmitPhase(LlvmWriter& out, Evaluator& values, const LoopProgram& program,
               const ir::Block& body, const std::string& scratch,
               const std::function<std::string(int)>& argument) {
  int arguments = 0;
  for (int i = 0; i < std::ssize(program.buffers); ++i) {
    const LoopProgram::Buffer& buffer = program.buffers[i];
    std::string pointer = buffer.in_scratch
                              ? TypedPointer(out,
                                             out.Define("getelementptr i8, i8* ", scratch, ", ",
                                                        values.Evaluate(buffer.scratch_offset)),
                                             buffer.type)
                              : argument(arguments++);
    values.BindBuffer(i, buffer.type, buffer.size, std::move(pointer));
  }
  PhaseEmitter(out, values).EmitWhole(body);
}

std::string BufferEntry(LlvmWriter& out, int number) {
  return "i8** " + out.Define("getelementptr i8*, i8** %buffers, i64 ", number);
}

std::string BufferAddress(LlvmWriter& out, int number) {
  return out.Define("load i8*, ", BufferEntry(out, number));
}

std::string TypedPointer(LlvmWriter& out, const std::string& bytes, Type type) {
  return out.Define("bitcast i8* ", bytes, " to ", TypeName(StoredType(type)), "*");
}

std::string SymbolAddress(LlvmWriter& out, size_t number) {
  return "i64* " + out.Define("getelementptr i64, i64* %symbols, i64 ", number);
}

std::string EmitModule(const LoopProgram& program, const std::vector<Expr>& symbols) {
  std::vector<Type> types;
  for (const LoopProgram::Buffer& buffer : program.buffers) {
    if (!buffer.in_scratch) types.push_back(buffer.type);
  }
  LlvmWriter out;
  for (size_t i = 0; i < program.phases.size(); ++i) {
    out.BeginFunction(Str("phase", i), kPhaseParameters);
    Evaluator values(out);
    values.Bind(FirstTask(), {"%begin", Int(64)});
    values.Bind(EndTask(), {"%end", Int(64)});
    for (size_t s = 0; s < symbols.size(); ++s)
      values.Bind(symbols[s], out.Emit(Int(64), 1, "load i64, ", SymbolAddress(out, s)));
    EmitPhase(out, values, program, program.phases[i].body, "%scratch", [&](int number) {
      return TypedPointer(out, BufferAddress(out, number), types[number]);
    });
    out.EndFunction();
  }
  return out.Text();
}

}  // namespace cinn::backend::cpu
