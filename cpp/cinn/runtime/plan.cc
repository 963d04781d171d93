#include "cinn/runtime/plan.h"

#include <algorithm>

#include "cinn/common/interrupt.h"
#include "cinn/runtime/buffer_pool.h"
#include "cinn/runtime/cuda/gpu_call.h"
#include "cinn/runtime/guard_pages.h"
#include "cinn/runtime/interpreter.h"
#include "cinn/runtime/stopwatch.h"
#include "cinn/runtime/thread_pool.h"
#include "cinn/runtime/variants.h"

namespace cinn::runtime {
namespace {

/// A copy is shared out in pieces of this size.
constexpr int64_t kCopiedBytes = 1 << 16;

int ThreadsFor(int64_t tasks, int64_t work) {
  return static_cast<int>(
      std::clamp<int64_t>(std::min(tasks, work / kWorkPerThread), 1, NumThreads()));
}

class CpuCall : Interpreter, CallContext {
 public:
  explicit CpuCall(Frame& frame) : Interpreter(frame) {
    frame.ForEachArgument([&](size_t buffer, const Tensor& tensor) {
      if (tensor.on_host()) return;
      throw ValueError(frame.ArgumentName(buffer), " is on GPU ", tensor.device(),
                       ", and the program was compiled for the CPU; copy the array to the host, or "
                       "compile for \"cuda\"");
    });
  }

  std::vector<Tensor> Run() {
    std::vector<Tensor> results = PlaceBuffers();
    RunSteps(0, frame_.plan().steps.size());
    frame_.CollectBlocks(results);
    frame_.Deliver(results);
    return results;
  }

  void operator()(const Plan::Launch& launch) { Launch(launch, frame_.addresses()); }

  void Launch(const Plan::Launch& launch, const std::vector<void*>& addresses) {
    const int64_t tasks = frame_.ValueOf(launch.tasks);
    if (tasks == 0) return;
    arguments_.clear();
    arguments_.reserve(launch.buffers.size());
    for (const int buffer : launch.buffers) arguments_.push_back(addresses[buffer]);
    const int threads = ThreadsFor(tasks, frame_.ValueOf(launch.work));
    const int64_t scratch_bytes = frame_.ValueOf(launch.scratch_bytes);
    const std::shared_ptr<void> scratch =
        scratch_bytes == 0 ? nullptr : Allocate(scratch_bytes * threads);
    std::vector<int64_t> sizes;
    for (const Dim& size : launch.sizes) sizes.push_back(frame_.ValueOf(size));
    ParallelFor(tasks, threads, [&](int64_t begin, int64_t end, int thread) {
      launch.function(arguments_.data(), (sizes.empty() ? frame_.symbols() : sizes).data(),
                      static_cast<char*>(scratch.get()) + thread * scratch_bytes, this, begin, end);
    });
    RaiseIfFailed();
  }

  void operator()(const Plan::PackedCall& call) { frame_.CallPacked(call); }

  void operator()(const Plan::Copy& copy) {
    const auto* const from = static_cast<const char*>(frame_.address(copy.from));
    auto* const to = static_cast<char*>(frame_.address(copy.to));
    if (from == to) return;
    int64_t bytes = frame_.plan().buffers[copy.from].type.bytes();
    for (const Dim& length : frame_.plan().buffers[copy.from].shape)
      bytes *= frame_.ValueOf(length);
    const int64_t pieces = (bytes + kCopiedBytes - 1) / kCopiedBytes;
    if (pieces == 0) return;
    ParallelFor(pieces, ThreadsFor(pieces, bytes), [&](int64_t begin, int64_t end, int /*thread*/) {
      std::copy(from + begin * kCopiedBytes, from + std::min(end * kCopiedBytes, bytes),
                to + begin * kCopiedBytes);
    });
  }

  void operator()(const Plan::Loop& loop) {
    run_step = RunStepOfLoop;
    loop.function(frame_.addresses().data(), frame_.symbols().data(), nullptr, this, 0, 1);
    if (failure_) std::rethrow_exception(failure_);
    RaiseIfFailed();
  }

  void operator()(const Plan::Mark&) { frame_.plan().stopwatch->Mark(frame_); }

  void operator()(const auto&) { throw InternalError("a GPU's step in a CPU's plan"); }

 private:
  void Work(size_t position) override {
    if (std::holds_alternative<Plan::Loop>(frame_.plan().steps[position])) loop_ = position;
    std::visit(*this, frame_.plan().steps[position]);
  }
  bool RunVariant(const Plan::Choice& choice) override {
    const int64_t value = frame_.symbols()[choice.symbol];
    if (value > Variants::kLargestValue || frame_.ValueOf(choice.surplus) < 0) return false;
    const Variant* variant = choice.variants->For(value);
    if (variant == nullptr) return false;
    std::vector<void*> addresses;
    addresses.reserve(choice.buffers.size() + variant->temporary_bytes.size());
    for (const int buffer : choice.buffers) addresses.push_back(frame_.address(buffer));
    std::vector<Tensor> temporaries;
    for (const Dim& bytes : variant->temporary_bytes)
      addresses.push_back(temporaries.emplace_back(NewBlock(frame_.ValueOf(bytes))).data());
    for (const Plan::Launch& launch : variant->launches) Launch(launch, addresses);
    return true;
  }
  Tensor OnHost(int buffer) override { return frame_.View(buffer); }
  Tensor NewBlock(int64_t bytes) override { return {UInt(8), {bytes}}; }

  /// An exception cannot pass through generated code, so it waits until that has returned.
  static bool RunStepOfLoop(CallContext* context, int64_t distance) {
    auto& call = static_cast<CpuCall&>(*context);
    try {
      if (distance != 0) call.RunStep(call.loop_ + distance);
      Interruptible::Poll();
      return true;
    } catch (...) {
      call.failure_ = std::current_exception();
      return false;
    }
  }

  /// Returns the results. Those that have blocks are left undefined.
  std::vector<Tensor> PlaceBuffers() {
    const Plan& plan = frame_.plan();
    const bool is_guarded = CurrentGuard() != Guard::kNone;
    for (const Tensor& input : frame_.inputs())
      frame_.Place(is_guarded ? guarded_.emplace_back(input.Clone()).data() : input.data());
    std::vector<Tensor> results;
    results.reserve(plan.output_count);
    for (size_t i = 0; i < plan.output_count; ++i) {
      const Plan::Buffer& buffer = plan.buffers[plan.input_count + i];
      if (const Tensor* destination = frame_.DirectDestination(i)) {
        results.push_back(*destination);
      } else if (buffer.has_block) {
        results.emplace_back();
      } else {
        results.emplace_back(buffer.type, frame_.ShapeOf(buffer));
      }
      frame_.Place(results.back().data());
    }
    is_guarded ? PlaceRestApart() : PlaceRestInArena();
    return results;
  }

  void PlaceRestInArena() {
    const Plan& plan = frame_.plan();
    if (const int64_t bytes = frame_.ValueOf(plan.arena_bytes); bytes > 0) arena_ = Allocate(bytes);
    frame_.PlaceRest(arena_.get(), [&](size_t i) { return plan.buffers[i].constant.data(); });
  }

  void PlaceRestApart() {
    const Plan& plan = frame_.plan();
    for (const Plan::Buffer& buffer :
         std::span(plan.buffers).subspan(plan.input_count + plan.output_count)) {
      guarded_.push_back(buffer.has_block            ? Tensor()
                         : buffer.constant.defined() ? buffer.constant.Clone()
                                                     : Tensor(buffer.type, frame_.ShapeOf(buffer)));
      frame_.Place(guarded_.back().data());
    }
  }

  std::shared_ptr<void> arena_;
  std::vector<Tensor> guarded_;
  std::vector<void*> arguments_;
  size_t loop_ = 0;  // The position of the loop whose code is running.
  std::exception_ptr failure_;
};

}  // namespace

std::vector<Tensor> Run(const Plan& plan, std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs, Stream stream) {
  Frame frame(plan, inputs, outputs);
  return plan.on_gpu ? cuda::RunOnGpu(frame, stream) : CpuCall(frame).Run();
}

std::vector<Tensor> RunInPlace(const Plan& plan, std::span<const Tensor> inputs,
                               std::span<const Tensor> outputs) {
  Frame frame(plan, inputs, outputs);
  frame.allow_interleaving();
  return CpuCall(frame).Run();
}

}  // namespace cinn::runtime
