#include "cinn/runtime/cuda/gpu_call.h"

#include <algorithm>
#include <limits>

#include "cinn/runtime/cuda/late_failure.h"
#include "cinn/runtime/cuda/loaded_plan.h"
#include "cinn/runtime/interpreter.h"
#include "cinn/runtime/random.h"
#include "cinn/runtime/stopwatch.h"

namespace cinn::runtime::cuda {
namespace {

constexpr int64_t kMaxBlocks = std::numeric_limits<int32_t>::max();

int ChooseDevice(const Frame& frame) {
  int device = kHost;
  size_t first = 0;
  frame.ForEachArgument([&](size_t buffer, const Tensor& tensor) {
    if (tensor.on_host() || tensor.device() == device) return;
    if (device != kHost) {
      throw ValueError(frame.ArgumentName(buffer), " is on GPU ", tensor.device(), ", and ",
                       frame.ArgumentName(first), " is on GPU ", device,
                       "; move them to one device");
    }
    device = tensor.device();
    first = buffer;
  });
  return device == kHost ? CurrentDevice() : device;
}

class GpuCall : Interpreter {
 public:
  GpuCall(Frame& frame, Stream stream, CallOptions options)
      : Interpreter(frame),
        device_(ChooseDevice(frame)),
        stream_(stream),
        queue_(device_, stream),
        loaded_(frame.plan().loaded->Of(frame.plan(), queue_)),
        // A PackedFunc must not be given what a bad index has made, and it may start threads.
        reports_late_(options.reports_late && !loaded_->calls_host),
        joins_products_(options.is_only_thread && loaded_->multiplies && !loaded_->calls_host) {
    if (options.reports_late) RaiseLateFailure(queue_.device());
    if (queue_.capturing()) JoinCapture();
  }

  std::vector<Tensor> Run() {
    try {
      PlaceBuffers();
      RunSteps(0, frame_.plan().steps.size());
      Flush();
      frame_.CollectBlocks(results_);
    } catch (const std::exception&) {
      if (!queue_.capturing()) queue_.Wrote({});  // Some of the work may be under way.
      throw;
    }
    queue_.Wrote(results_);
    if (frame_.plan().stopwatch) frame_.plan().stopwatch->Collect(queue_);
    RaiseIfFailed();
    frame_.Deliver(results_, stream_);
    return std::move(results_);
  }

  void operator()(const Plan::GpuLaunch& step) {
    const int64_t blocks = frame_.ValueOf(step.blocks);
    if (blocks == 0) return;
    if (blocks > kMaxBlocks) {
      throw ValueError("a kernel needs ", blocks, " blocks", frame_.SymbolsStr(),
                       ", and a GPU launches at most ", kMaxBlocks, "; use smaller arrays");
    }
    std::vector<uint64_t> arguments;
    arguments.reserve(step.buffers.size() + step.sizes.size() + 1);
    for (const int buffer : step.buffers) arguments.push_back(AddressOf(frame_.address(buffer)));
    for (const Dim& size : step.sizes) arguments.push_back(frame_.ValueOf(size));
    if (step.checks_indices) arguments.push_back(failure_words_);
    commands_.emplace_back(Launch{loaded_->steps[step_].function, static_cast<unsigned>(blocks),
                                  static_cast<unsigned>(step.threads),
                                  static_cast<unsigned>(step.shared_bytes), std::move(arguments)});
  }

  void operator()(const Plan::GpuMatmul& step) {
    const Matmul matmul(step, frame_, queue_, workspace_);
    if (matmul.result_bytes() == 0) return;
    if (joins_products_) {
      commands_.emplace_back(matmul);
    } else {
      Flush();
      Start(matmul, queue_.device(), stream_);
    }
  }

  void operator()(const Plan::PackedCall& call) {
    Flush();
    RaiseIfFailed();
    queue_.InCallersContext([&] { frame_.CallPacked(call, stream_); });
  }

  void operator()(const Plan::Copy& copy) {
    Flush();
    frame_.View(copy.to).CopyFrom(frame_.View(copy.from), stream_);
  }

  void operator()(const Plan::Mark&) {
    Flush();
    frame_.plan().stopwatch->Mark(frame_, queue_);
  }

  void operator()(const auto&) { throw InternalError("a CPU's step in a GPU's plan"); }

 private:
  void Work(size_t position) override {
    step_ = position;
    std::visit(*this, frame_.plan().steps[position]);
    last_step_ = position;
  }

  Tensor OnHost(int buffer) override {
    Flush();
    RaiseIfFailed();
    return frame_.View(buffer).To(kHost, stream_);
  }

  Tensor NewBlock(int64_t bytes) override { return queue_.Allocate(UInt(8), {bytes}); }
  void DropBlock(const Tensor& block) override {
    if (block.defined()) queue_.Wrote({});
  }

  /// Refuses before anything is queued, so that the capture can go on.
  void JoinCapture() const {
    if (frame_.plan().stopwatch) queue_.ExpectNoCapture("profile a program");
    if (loaded_->checks_indices && !reports_late_) {
      queue_.ExpectNoCapture("run a program that checks indices");
    }
    if (loaded_->calls_host)
      queue_.ExpectNoCapture(
          "run a program that has call_packed, a loop, a branch or a run-time size");
    // The key is an argument of the kernels, so each replay would draw the same numbers.
    if (std::ranges::count(frame_.plan().symbols, RandomKeySymbol()) != 0) {
      queue_.ExpectNoCapture("draw new random numbers");
    }
    frame_.ForEachArgument([&](size_t, const Tensor& tensor) {
      if (!tensor.on_host() || tensor.bytes() == 0) return;
      queue_.ExpectNoCapture("pass an array that is on the host");
    });
    queue_.capture()->Keep(loaded_);
  }

  void* PlaceInput(const Tensor& input) {
    if (!input.on_host() && AddressOf(input.data()) % kOutputAlignment == 0) {
      queue_.WillRead(input);
      return input.data();
    }
    const Tensor& copy = temporaries_.emplace_back(queue_.Allocate(input.type(), input.shape()));
    copy.CopyFrom(input, stream_);
    return copy.data();
  }

  void PlaceBuffers() {
    const Plan& plan = frame_.plan();
    frame_.set_device(device_);
    for (const Tensor& input : frame_.inputs()) frame_.Place(PlaceInput(input));
    results_.reserve(plan.output_count);
    for (size_t i = 0; i < plan.output_count; ++i) {
      const Plan::Buffer& buffer = plan.buffers[plan.input_count + i];
      const Tensor* destination = frame_.DirectDestination(i);
      if (destination != nullptr) queue_.WillWrite(*destination);
      results_.push_back(destination != nullptr ? *destination
                         : buffer.has_block ? Tensor()
                                            : queue_.Allocate(buffer.type, frame_.ShapeOf(buffer)));
      frame_.Place(results_.back().data());
    }
    const int64_t bytes = frame_.ValueOf(plan.arena_bytes);
    if (bytes > 0) arena_ = queue_.Allocate(UInt(8), {bytes});
    frame_.PlaceRest(arena_.data(), [&](size_t i) { return loaded_->constants[i]->data(); });
    if (loaded_->checks_indices) failure_words_ = PlaceFailureWords();
  }

  Address PlaceFailureWords() {
    if (reports_late_) return LateFailureWords(queue_.device());
    failure_ = queue_.Allocate(Int(64), {2});
    const Address words = AddressOf(failure_.data());
    Check(TheDriver().MemsetD8Async(words, 0, failure_.bytes(), stream_), "clear memory");
    return words;
  }

  void Flush() override {
    if (commands_.empty()) return;
    LoadedPlan::Step& last = loaded_->steps[last_step_];
    Launcher& launcher = joins_products_ ? last.with_products : last.between_products;
    launcher.Start(commands_, frame_.symbols(), queue_);
    commands_.clear();
  }

  void RaiseIfFailed() const {
    if (!failure_.defined()) return;
    const Tensor copy = failure_.To(kHost, stream_);
    const std::span words = copy.values<int64_t>();
    if (words[0] != 0) throw BadIndex(words[1], words[0] - 1);
  }

  int device_;
  Stream stream_;
  Queue queue_;
  const std::shared_ptr<LoadedPlan>& loaded_;
  bool reports_late_;
  bool joins_products_;
  std::vector<Tensor> results_;
  std::vector<Tensor> temporaries_;
  Tensor arena_;
  Tensor workspace_;  // For cuBLAS.
  Tensor failure_;    // The words that the call waits to read.
  Address failure_words_ = 0;
  size_t step_ = 0;
  size_t last_step_ = 0;
  std::vector<Command> commands_;  // Not yet started.
};

}  // namespace

std::vector<Tensor> RunOnGpu(Frame& frame, Stream stream, CallOptions options) {
  return GpuCall(frame, stream, options).Run();
}

}  // namespace cinn::runtime::cuda
