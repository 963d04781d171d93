#include "cinn/runtime/team.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>

#include "cinn/common/interrupt.h"
#include "cinn/ir/symbol.h"
#include "cinn/runtime/cpu_call.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// As for kWorkPerThread. The time of an iteration is measured, since its inner loops follow data.
constexpr double kSecondsPerThread = 5e-6;
/// With fewer iterations than this for each thread, large kernels keep the threads busier.
constexpr int64_t kIterationsPerThread = 4;

constexpr int64_t kNoFailure = std::numeric_limits<int64_t>::max();

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Sums are of integers, which wrap, so the order of the workers changes nothing.
void Combine(ir::IrNodeTy combiner, const Tensor& part, const Tensor& total) {
  const Scalar a = part.At(0);
  const Scalar b = total.At(0);
  if (combiner == ir::IrNodeTy::Add) {
    const Scalar sum = a.as<uint64_t>() + b.as<uint64_t>();
    return total.CopyFrom(Tensor::FromScalars(total.type(), {}, {&sum, 1}));
  }
  const long double excess = a.as<long double>() - b.as<long double>();
  if (combiner == ir::IrNodeTy::Max ? excess > 0 : excess < 0) total.CopyFrom(part);
}

/// A worker has met a host call, which the calling thread is to make.
struct DeferredCall : std::exception {
  explicit DeferredCall(const Plan::PackedCall& step) : step(&step) {}
  const Plan::PackedCall* step;
};

}  // namespace

class Team::Worker : public CpuCall {
 public:
  Worker(Team& team, std::unique_ptr<Frame> frame)
      : CpuCall(*frame, team.call_), team_(team), own_frame_(std::move(frame)) {
    for (const int buffer : facts().own) GiveMemory(buffer);
    for (const auto& [buffer, combiner] : facts().reductions) GiveMemory(buffer);
  }

  void Start(const Frame& main) {
    frame_.symbols() = main.symbols();
    for (const int buffer : facts().shared) frame_.Move(buffer, main.address(buffer));
    for (const auto& [buffer, combiner] : facts().reductions) {
      const Tensor part = frame_.View(buffer);
      combiner == ir::IrNodeTy::Add ? void(std::memset(part.data(), 0, part.bytes()))
                                    : part.CopyFrom(main.View(buffer));
    }
  }

  void TryRange(int64_t begin, int64_t end) {
    begin_ = begin;
    if (team_.first_failure_ < begin) return;
    try {
      RunRange(team_.loop_, begin, end);
    } catch (...) {
      team_.Fail(begin, std::current_exception());
    }
  }

  void AddPartsTo(const Frame& main) const {
    for (const auto& [buffer, combiner] : facts().reductions)
      Combine(combiner, frame_.View(buffer), main.View(buffer));
  }

 private:
  const Independence& facts() const { return *team_.loop_.independence; }

  void GiveMemory(int number) {
    const Plan::Buffer& buffer = frame_.plan().buffers[number];
    memory_.push_back(buffer.has_block ? Tensor() : Tensor(buffer.type, frame_.ShapeOf(buffer)));
    frame_.Move(number, memory_.back().data());
  }

  void CallHost(const Plan::PackedCall& call) override { throw DeferredCall(call); }

  /// An iteration after one that has failed need never end, so it is stopped.
  void Poll() override {
    team_.NoticeInterrupts();
    if (team_.first_failure_ < begin_) throw InternalError("an earlier iteration has failed");
  }

  Team& team_;
  std::unique_ptr<Frame> own_frame_;
  std::vector<Tensor> memory_;
  int64_t begin_ = 0;  // Of the present range.
};

Team::Team(CpuCall& call, const Plan::Loop& loop)
    : call_(call), loop_(loop), first_failure_(kNoFailure) {}

Team::~Team() = default;

// The calling thread runs batches that double, until it knows that the rest repays more threads.
void Team::Run() {
  const Frame& frame = call_.frame();
  const int64_t count =
      frame.ValueOf(LimitOf(frame.plan().symbols[loop_.counter.value_or(0)]).value_or(0));
  const int64_t grain = loop_.independence->grain;
  const bool stays_here = NumThreads() == 1 || (loop_.independence->has_launches &&
                                                count < kIterationsPerThread * NumThreads());
  if (stays_here) return call_.RunRange(loop_, 0, count);
  int64_t batch = seconds_ == 0 ? grain : std::max(count / 2 / grain, int64_t{1}) * grain;
  for (int64_t done = 0; done < count; batch *= 2) {
    const int threads = ThreadsFor(count - done);
    const int64_t end = threads > 1 ? count : done + std::min(batch, count - done);
    const Clock::time_point start = Clock::now();
    threads > 1 ? Share(done, end, threads) : call_.RunRange(loop_, done, end);
    seconds_ = SecondsSince(start) * threads / static_cast<double>(end - done);
    done = end;
  }
}

int Team::ThreadsFor(int64_t iterations) const {
  const double most =
      std::min(seconds_ / kSecondsPerThread, 1 / static_cast<double>(loop_.independence->grain));
  return static_cast<int>(
      std::clamp<double>(most * static_cast<double>(iterations), 1, NumThreads()));
}

void Team::Share(int64_t begin, int64_t end, int threads) {
  const Frame& frame = call_.frame();
  while (std::ssize(workers_) < threads)
    workers_.push_back(std::make_unique<Worker>(*this, frame.WithoutBlocks()));
  const std::span workers = std::span(workers_).first(threads);
  for (const auto& worker : workers) worker->Start(frame);
  const int64_t grain = loop_.independence->grain;
  ParallelFor((end - begin + grain - 1) / grain, threads,
              [&](int64_t first, int64_t last, int thread) {
                workers[thread]->TryRange(begin + first * grain,
                                          std::min(begin + last * grain, end));
              },
              [&] { NoticeInterrupts(); });
  try {
    if (error_) std::rethrow_exception(error_);
  } catch (const DeferredCall& call) {
    frame.CallPacked(*call.step);
    throw ValueError("call_packed: expected ", Quote(call.step->name), " never to return");
  }
  for (const auto& worker : workers) worker->AddPartsTo(frame);
}

void Team::Fail(int64_t iteration, std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  if (iteration >= first_failure_) return;
  first_failure_ = iteration;
  error_ = std::move(error);
}

// Only the calling thread has anything to notice. An interrupt stops every iteration.
void Team::NoticeInterrupts() {
  try {
    Interruptible::Poll();
  } catch (...) {
    Fail(-1, std::current_exception());
  }
}

}  // namespace cinn::runtime
