#include "cinn/runtime/cpu_call.h"

#include <algorithm>

#include "cinn/common/interrupt.h"
#include "cinn/runtime/buffer_pool.h"
#include "cinn/runtime/guard_pages.h"
#include "cinn/runtime/stopwatch.h"
#include "cinn/runtime/thread_pool.h"
#include "cinn/runtime/variants.h"

namespace cinn::runtime {
namespace {

/// A copy is shared out in pieces of this size.
constexpr int64_t kCopiedBytes = 1 << 16;

constexpr int64_t kSmallScratchBytes = 1 << 12;

/// About a millisecond's work. The data of more seldom stay in a core's cache.
constexpr int64_t kWorkInCache = 200 * kWorkPerThread;

int ThreadsFor(int64_t tasks, int64_t work) {
  return static_cast<int>(
      std::clamp<int64_t>(std::min(tasks, work / kWorkPerThread), 1, NumThreads()));
}

}  // namespace

CpuCall::CpuCall(Frame& frame) : Interpreter(frame) {
  frame.ForEachArgument([&](size_t buffer, const Tensor& tensor) {
    if (tensor.on_host()) return;
    throw ValueError(frame.ArgumentName(buffer), " is on GPU ", tensor.device(),
                     ", and the program was compiled for the CPU; copy the array to the host, or "
                     "compile for \"cuda\"");
  });
}

std::vector<Tensor> CpuCall::Run() {
  std::vector<Tensor> results = PlaceBuffers();
  RunSteps(0, frame_.plan().steps.size());
  frame_.CollectBlocks(results);
  frame_.Deliver(results);
  return results;
}

void CpuCall::Work(size_t position) {
  const Plan::Step& step = frame_.plan().steps[position];
  if (const auto* launch = std::get_if<Plan::Launch>(&step))
    return Launch(*launch, frame_.addresses());
  if (const auto* copy = std::get_if<Plan::Copy>(&step)) return Copy(*copy);
  is_poll_due_ = true;
  if (const auto* call = std::get_if<Plan::PackedCall>(&step)) return CallHost(*call);
  if (const auto* loop = std::get_if<Plan::Loop>(&step)) return RunLoop(*loop, position);
  if (!std::holds_alternative<Plan::Mark>(step))
    throw InternalError("a GPU's step in a CPU's plan");
  frame_.plan().stopwatch->Mark(frame_);
}

void CpuCall::Launch(const Plan::Launch& launch, const std::vector<void*>& addresses) {
  const int64_t tasks = frame_.ValueOf(launch.tasks);
  if (tasks == 0) return;
  arguments_.clear();
  arguments_.reserve(launch.buffers.size());
  for (const int buffer : launch.buffers) arguments_.push_back(addresses[buffer]);
  const int64_t work = frame_.ValueOf(launch.work);
  is_poll_due_ |= work >= kWorkPerThread;
  const int threads = ThreadsFor(tasks, work);
  const int64_t scratch_bytes = frame_.ValueOf(launch.scratch_bytes);
  const std::shared_ptr<void> scratch = Scratch(scratch_bytes * threads);
  sizes_.clear();
  for (const Dim& size : launch.sizes) sizes_.push_back(frame_.ValueOf(size));
  const auto run = [&](int64_t begin, int64_t end, int thread) {
    launch.function(arguments_.data(), (sizes_.empty() ? frame_.symbols() : sizes_).data(),
                    static_cast<char*>(scratch.get()) + thread * scratch_bytes, this, begin, end);
  };
  if (nest_ && work / threads < kWorkInCache) {
    // In a loop, each thread keeps to its share, whose data it still has in its cache. Helping with
    // another's made stencils of a few megabytes up to 2.5 times as slow. Every second kernel goes
    // backward, and so starts on what the last one left there, which gains 6 to 15%.
    const bool may_turn = tasks > threads && scratch_bytes == 0 && sizes_.empty();
    const bool turns = may_turn && !std::exchange(went_backward_, !went_backward_);
    ParallelFor(threads, threads, [&](int64_t first_share, int64_t end_share, int thread) {
      const int64_t begin = tasks * first_share / threads;
      const int64_t end = tasks * end_share / threads;
      if (!turns) return run(begin, end, thread);
      for (int64_t task = end; task-- > begin;) run(task, task + 1, thread);
    });
  } else {
    ParallelFor(tasks, threads, run);
  }
  RaiseIfFailed();
  if (!nest_ && std::exchange(is_poll_due_, false)) Poll();
}

std::shared_ptr<void> CpuCall::Scratch(int64_t bytes) {
  if (bytes == 0) return nullptr;
  if (!nest_ || bytes > kSmallScratchBytes || CurrentGuard() != Guard::kNone)
    return Allocate(bytes);
  if (!small_scratch_) small_scratch_ = Allocate(kSmallScratchBytes);
  return small_scratch_;
}

void CpuCall::Copy(const Plan::Copy& copy) {
  const auto* const from = static_cast<const char*>(frame_.address(copy.from));
  auto* const to = static_cast<char*>(frame_.address(copy.to));
  if (from == to) return;
  int64_t bytes = frame_.plan().buffers[copy.from].type.bytes();
  for (const Dim& length : frame_.plan().buffers[copy.from].shape) bytes *= frame_.ValueOf(length);
  const int64_t pieces = (bytes + kCopiedBytes - 1) / kCopiedBytes;
  if (pieces == 0) return;
  is_poll_due_ |= pieces > 1;
  ParallelFor(pieces, ThreadsFor(pieces, bytes), [&](int64_t begin, int64_t end, int /*thread*/) {
    std::copy(from + begin * kCopiedBytes, from + std::min(end * kCopiedBytes, bytes),
              to + begin * kCopiedBytes);
  });
}

bool CpuCall::RunVariant(const Plan::Choice& choice) {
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

void CpuCall::RunLoop(const Plan::Loop& loop, size_t position) {
  const std::optional<size_t> outer = std::exchange(nest_, nest_.value_or(position));
  loop.independence ? teams_.try_emplace(position, *this, loop).first->second.Run()
                    : RunRange(loop, 0, 1);
  nest_ = outer;
  if (!outer) teams_.clear();
}

void CpuCall::RunRange(const Plan::Loop& loop, int64_t begin, int64_t end) {
  run_step = RunStepOfLoop;
  failed = false;
  loop.function(frame_.addresses().data(), frame_.symbols().data(), nullptr, this, begin, end);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  RaiseIfFailed();
}

void CpuCall::Poll() { Interruptible::Poll(); }

// An exception cannot pass through generated code, so it waits until that has returned.
bool CpuCall::RunStepOfLoop(CallContext* context, int64_t distance) {
  auto& call = static_cast<CpuCall&>(*context);
  if (distance == kNoStep) return !call.failure_ && !call.failed;
  try {
    if (distance != 0) call.RunStep(call.nest_.value_or(0) + distance);
    if (std::exchange(call.is_poll_due_, false) || distance == 0) call.Poll();
    return true;
  } catch (...) {
    call.failure_ = std::current_exception();
    return false;
  }
}

std::vector<Tensor> CpuCall::PlaceBuffers() {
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
  for (size_t i = 0; i < plan.output_count; ++i) {
    const auto buffer = static_cast<int>(plan.input_count + i);
    if (plan.buffers[buffer].has_block && results[i].defined())
      frame_.ExchangeBlock(buffer, results[i]);
  }
  return results;
}

void CpuCall::PlaceRestInArena() {
  const Plan& plan = frame_.plan();
  if (const int64_t bytes = frame_.ValueOf(plan.arena_bytes); bytes > 0) arena_ = Allocate(bytes);
  frame_.PlaceRest(arena_.get(), [&](size_t i) { return plan.buffers[i].constant.data(); });
}

void CpuCall::PlaceRestApart() {
  const Plan& plan = frame_.plan();
  for (const Plan::Buffer& buffer :
       std::span(plan.buffers).subspan(plan.input_count + plan.output_count)) {
    guarded_.push_back(buffer.has_block            ? Tensor()
                       : buffer.constant.defined() ? buffer.constant.Clone()
                                                   : Tensor(buffer.type, frame_.ShapeOf(buffer)));
    frame_.Place(guarded_.back().data());
  }
}

}  // namespace cinn::runtime
