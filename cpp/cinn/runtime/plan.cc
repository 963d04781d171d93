#include "cinn/runtime/plan.h"

#include <algorithm>

#include "cinn/runtime/buffer_pool.h"
#include "cinn/runtime/cuda/gpu_call.h"
#include "cinn/runtime/frame.h"
#include "cinn/runtime/guard_pages.h"
#include "cinn/runtime/stopwatch.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::runtime {
namespace {

/// Less work than this, about 5 us, takes longer to hand to another thread than to do.
constexpr int64_t kWorkPerThread = 150'000;

class CpuCall {
 public:
  explicit CpuCall(Frame& frame) : frame_(frame) {
    frame.ForEachArgument([&](size_t buffer, const Tensor& tensor) {
      if (tensor.on_host()) return;
      throw ValueError(frame.ArgumentName(buffer), " is on GPU ", tensor.device(),
                       ", and the program was compiled for the CPU; copy the array to the host, or "
                       "compile for \"cuda\"");
    });
  }

  std::vector<Tensor> Run() {
    std::vector<Tensor> results = PlaceBuffers();
    for (const Plan::Step& step : frame_.plan().steps) std::visit(*this, step);
    frame_.Deliver(results);
    return results;
  }

  void operator()(const Plan::Launch& launch) {
    const int64_t tasks = frame_.ValueOf(launch.tasks);
    if (tasks == 0) return;
    arguments_.clear();
    arguments_.reserve(launch.buffers.size());
    for (const int buffer : launch.buffers) arguments_.push_back(frame_.address(buffer));
    const int64_t useful = std::min(tasks, frame_.ValueOf(launch.work) / kWorkPerThread);
    const int threads = static_cast<int>(std::clamp<int64_t>(useful, 1, NumThreads()));
    const int64_t scratch_bytes = frame_.ValueOf(launch.scratch_bytes);
    const std::shared_ptr<void> scratch =
        scratch_bytes == 0 ? nullptr : Allocate(scratch_bytes * threads);
    std::vector<int64_t> sizes;
    for (const Dim& size : launch.sizes) sizes.push_back(frame_.ValueOf(size));
    ParallelFor(tasks, threads, [&](int64_t begin, int64_t end, int thread) {
      launch.function(arguments_.data(), (sizes.empty() ? frame_.symbols() : sizes).data(),
                      static_cast<char*>(scratch.get()) + thread * scratch_bytes, &context_, begin,
                      end);
    });
    context_.RaiseIfFailed();
  }

  void operator()(const Plan::PackedCall& call) { frame_.CallPacked(call); }

  void operator()(const Plan::Copy& copy) { frame_.View(copy.to).CopyFrom(frame_.View(copy.from)); }

  void operator()(const Plan::Mark&) { frame_.plan().stopwatch->Mark(frame_); }

  void operator()(const auto&) { throw InternalError("a GPU's step in a CPU's plan"); }

 private:
  /// Returns the results.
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
      guarded_.push_back(buffer.constant.defined() ? buffer.constant.Clone()
                                                   : Tensor(buffer.type, frame_.ShapeOf(buffer)));
      frame_.Place(guarded_.back().data());
    }
  }

  Frame& frame_;
  std::shared_ptr<void> arena_;
  std::vector<Tensor> guarded_;
  std::vector<void*> arguments_;
  CallContext context_;
};

}  // namespace

std::vector<Tensor> Run(const Plan& plan, std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs, Stream stream) {
  Frame frame(plan, inputs, outputs);
  return plan.on_gpu ? cuda::RunOnGpu(frame, stream) : CpuCall(frame).Run();
}

}  // namespace cinn::runtime
