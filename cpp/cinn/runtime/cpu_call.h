// One call of a plan on the CPU, or one thread's part of a loop in it.
#pragma once

#include <exception>
#include <map>
#include <memory>
#include <vector>

#include "cinn/runtime/interpreter.h"
#include "cinn/runtime/team.h"

namespace cinn::runtime {

/// For CallContext::run_step: it runs nothing, and only gives whether the call has not failed.
inline constexpr int64_t kNoStep = -1;

class CpuCall : protected Interpreter, CallContext {
 public:
  explicit CpuCall(Frame& frame);

  std::vector<Tensor> Run();

  const Frame& frame() const { return frame_; }
  /// Calls the code of a loop. Only one with independent iterations heeds the range.
  void RunRange(const Plan::Loop& loop, int64_t begin, int64_t end);

 protected:
  /// For a part of the loop that `main` is running.
  CpuCall(Frame& frame, const CpuCall& main) : Interpreter(frame), nest_(main.nest_) {}

  virtual void CallHost(const Plan::PackedCall& call) { frame_.CallPacked(call); }
  /// The code of a loop calls it now and then. What it throws ends the loop.
  virtual void Poll();

 private:
  void Work(size_t position) override;
  bool RunVariant(const Plan::Choice& choice) override;
  Tensor OnHost(int buffer) override { return frame_.View(buffer); }
  Tensor NewBlock(int64_t bytes) override { return {UInt(8), {bytes}}; }

  void Launch(const Plan::Launch& launch, const std::vector<void*>& addresses);
  std::shared_ptr<void> Scratch(int64_t bytes);
  void Copy(const Plan::Copy& copy);
  void RunLoop(const Plan::Loop& loop, size_t position);
  static bool RunStepOfLoop(CallContext* context, int64_t distance);

  /// Returns the results. Those that have blocks are left undefined.
  std::vector<Tensor> PlaceBuffers();
  void PlaceRestInArena();
  void PlaceRestApart();

  std::shared_ptr<void> arena_;
  std::vector<Tensor> guarded_;

  // These are kept between launches, so that a small one in a loop allocates nothing.
  std::vector<void*> arguments_;
  std::vector<int64_t> sizes_;
  std::shared_ptr<void> small_scratch_;

  std::optional<size_t> nest_;  // The position of the outermost loop whose code is running.
  std::map<size_t, Team> teams_;
  std::exception_ptr failure_;
  /// A step may have taken long. After any other, reading the clock would be much of the cost.
  bool is_poll_due_ = false;
  bool went_backward_ = false;
};

}  // namespace cinn::runtime
