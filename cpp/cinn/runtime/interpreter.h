// Walks the steps of a plan. It does those that are the same on every target, and leaves the work
// and the memory to a subclass.
#pragma once

#include "cinn/runtime/frame.h"

namespace cinn::runtime {

class Interpreter {
 public:
  explicit Interpreter(Frame& frame) : frame_(frame) {}
  virtual ~Interpreter() = default;
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

 protected:
  /// Runs `count` steps from `first` on, nested ones included.
  void RunSteps(size_t first, size_t count);
  /// Gives the number of steps that are nested in it.
  size_t RunStep(size_t position);

  /// For a launch, a call, a copy, a mark, or a loop that has its own code.
  virtual void Work(size_t position) = 0;
  /// Gives whether it has run a variant.
  virtual bool RunVariant(const Plan::Choice& /*choice*/) { return false; }
  /// Starts whatever work has been put off, before symbols or addresses change.
  virtual void Flush() {}
  /// The contents of a buffer on the host, once the work so far is done.
  virtual Tensor OnHost(int buffer) = 0;
  virtual Tensor NewBlock(int64_t bytes) = 0;
  virtual void DropBlock(const Tensor& /*block*/) {}

  Frame& frame_;

 private:
  bool Holds(int predicate) { return OnHost(predicate).values<bool>()[0]; }

  void Do(const Requirement& requirement) { frame_.Check(requirement); }
  void Do(const Plan::Assert& step);
  void Do(const Plan::ReadSize& step);
  void Do(const Plan::SetSizes& step);
  void Do(const Plan::NextKey& step);
  void Do(const Plan::Reserve& step);
  void Do(const Plan::SwapBlocks& step);
  void Repeat(const Plan::Loop& loop, size_t first);
};

}  // namespace cinn::runtime
