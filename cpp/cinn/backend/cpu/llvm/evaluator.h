// Emits the instructions for expressions, each once in a scope.
#pragma once

#include <unordered_map>
#include <vector>

#include "cinn/backend/cpu/llvm/memory.h"
#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/ir/walk.h"

namespace cinn::backend::cpu {

class Evaluator {
 public:
  /// The vector loop that is being emitted, if any.
  struct Lanes {
    ir::Expr axis;
    int count = 1;
    Value mask;      // Undefined if all are active.
    int active = 0;  // As in an Address.
  };

  /// Forgets, when it ends, what has been bound or computed since it began.
  class Scope {
   public:
    explicit Scope(Evaluator& evaluator)
        : evaluator_(evaluator),
          mark_(evaluator.history_.size()),
          lanes_(evaluator.lanes_),
          steps_(evaluator.steps_),
          counter_(evaluator.counter_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Evaluator& evaluator_;
    size_t mark_;
    Lanes lanes_;
    ir::ExprMap steps_;
    ir::Expr counter_;
  };

  explicit Evaluator(LlvmWriter& out) : out_(out) {}

  void Bind(const ir::Expr& variable, const Value& value);
  void BindBuffer(int buffer, Type type, const Dim& size, std::string pointer);
  /// Says that the innermost loop counts with `axis`.
  void EnterLoop(const ir::Expr& axis, int lanes);
  /// `axis` counts up from `first`, one step for each lane.
  void BindLanes(const Lanes& lanes, const Value& first);
  /// `axis` is that of an unrolled loop.
  void BindStep(const ir::Expr& axis, int64_t step);
  const Lanes& lanes() const { return lanes_; }

  /// A vector if `root` depends on the vector axis, and else a scalar.
  Value Evaluate(const ir::Expr& root);
  Value Evaluate(const Dim& dim) { return Evaluate(dim.expr()); }
  Address AddressOf(int buffer, const ir::Expr& offset, const ir::Expr& guard = ir::True());
  /// A load of a wider type than its buffer's reads words, and its offset counts those.
  Address AddressOf(const ir::Expr& load);

  /// If it is set, it emits what follows the rare case of each scalar that IsUsually.
  std::function<void()> after_unusual;

 private:
  bool Varies(const ir::Expr& node) const {
    return lanes_.count > 1 && (node.axes() & lanes_.axis.axes()) != 0;
  }
  /// The operands that must be known before `node` is emitted.
  std::vector<ir::Expr> Needs(const ir::Expr& node) const;
  Value EmitNode(const ir::Expr& node);
  Value EmitEitherVector(const ir::Expr& choice);
  Value EmitUsually(const ir::Expr& choice);
  Dim InFirstLane(const Dim& position, const Dim& stride) const;
  void SetOffset(const Dim& position, Address& address);
  void FindRecords(const Dim& first, const Dim& buffer_size, Address& address);
  Value Active(const Value& condition);

  struct BufferPointer {
    Type type;
    Dim size;
    std::string pointer;
  };
  Address AddressIn(const BufferPointer& buffer, const ir::Expr& offset, const ir::Expr& guard);

  LlvmWriter& out_;
  Lanes lanes_;
  ir::ExprMap steps_;
  ir::Expr counter_;  // Of the innermost loop.
  std::unordered_map<int, BufferPointer> buffers_;
  std::unordered_map<ir::Expr, Value> known_;
  std::vector<ir::Expr> history_;
};

}  // namespace cinn::backend::cpu
