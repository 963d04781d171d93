// The state of the function for a loop: where its symbols and buffers are, and how it calls the
// runtime, which sees only the frame.
#pragma once

#include <map>
#include <set>

#include "cinn/backend/cpu/llvm/evaluator.h"
#include "cinn/backend/cpu/llvm/flow_writer.h"
#include "cinn/backend/cpu/loops/loop_roles.h"

namespace cinn::backend::cpu {

/// The runtime is asked about interrupts after this many iterations. Each does at most
/// kInlinedWork for each of its kernels, so that is well within a second.
inline constexpr int64_t kIterationsBetweenPolls = 2048;

class LoopFunction {
 public:
  /// Forgets, when it ends, the symbols and values that have been defined since it began.
  class Scope {
   public:
    explicit Scope(LoopFunction& function)
        : function_(function), values_(function.values), defined_(function.defined_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { function_.defined_.resize(defined_); }

   private:
    LoopFunction& function_;
    Evaluator::Scope values_;
    size_t defined_;
  };

  /// Begins the function for the loop at `position`.
  LoopFunction(FlowWriter& out, const runtime::Plan& plan, const OutermostLoop& nest,
               const LoopRoles& roles, size_t position);
  void Finish();

  // Symbols.
  void Define(size_t symbol, const Value& value);
  /// For a symbol that SetSizes or NextKey changes.
  void Change(size_t symbol, const Value& value) { out.Write(changing_.at(symbol), value); }
  void BindChangingSymbols();
  Value SymbolInFrame(size_t symbol);
  Value SizeOf(const Dim& size);
  /// Whether a ReadSize may give `symbol` this element, in each lane.
  Value Fits(const ir::Expr& symbol, const Value& element, const Value& limit);

  // Buffers.
  bool IsInRegisters(int buffer) const;
  std::string AddressOf(int buffer);
  std::string PointerTo(int buffer);
  Address ElementAt(int buffer, int64_t offset = 0);
  /// The same in the frame, even if the buffer is in registers.
  Address ElementInFrame(int buffer, int64_t offset = 0);
  /// The elements that its block is known to hold.
  const Slot& CapacityOf(int buffer) const { return capacities_.at(buffer); }

  void SwapBlocks(int first, int second);

  // Calls of the runtime.
  /// Runs `code` with these buffers and all symbols in the frame.
  void InFrame(const std::vector<int>& buffers, const FlowWriter::Code& code);
  /// Has the runtime run a step that uses these buffers. The function ends if that fails.
  void HandBack(size_t position, const std::vector<int>& buffers);
  /// Has the runtime run a step that is sure to fail, and goes on. A later failure replaces it.
  void Report(size_t position, const std::vector<int>& buffers);
  /// Calls the function of another loop for all its `count` iterations.
  void Call(size_t position, const Value& count);
  void ExitUnless(const Value& holds) { out.ContinueIf(holds, kExit, kLikely); }
  void ExitIfIndexWasBad();
  /// Counts iterations towards the next look for an interrupt, and takes it if it is due.
  void Spend(const Value& iterations);

  FlowWriter& out;
  const runtime::Plan& plan;
  const OutermostLoop& nest;
  Evaluator values;

 private:
  static constexpr const char* kExit = "%exit";

  void Survey(size_t position, const LoopRoles& roles);
  Value CallRuntime(int64_t distance);
  Value AddressInFrame(int buffer);
  void SpillSymbols();
  void Spill(int buffer);
  void Reload(int buffer);

  const std::set<int>& outer_buffers_;
  bool is_shared_;  // Threads run it at once.
  Slot fuel_;       // The iterations until the next poll.

  std::map<size_t, Slot> changing_;
  std::vector<std::pair<size_t, Value>> defined_;  // The counters and sizes that are in scope.

  std::set<int> written_;  // By this code, rather than by the runtime.
  std::map<int, std::string> addresses_;
  std::map<int, std::string> registers_;
  std::map<int, Slot> capacities_;
  std::map<int, Slot> swapped_;  // The address of each block that this code swaps, as an integer.
};

}  // namespace cinn::backend::cpu
