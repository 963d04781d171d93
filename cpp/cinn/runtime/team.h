// Shares the iterations of a loop among threads. Each has a frame of its own, with its own symbols
// and temporaries, so the loop's body may hold any steps.
#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cinn/runtime/plan.h"

namespace cinn::runtime {

class CpuCall;

/// The scalars that iterations only combine values into, in any order, by Add, Max or Min.
using Reductions = std::map<int, ir::IrNodeTy>;

/// What threads need to know of a loop whose iterations are independent. Its only host calls are
/// those that always throw.
struct Independence {
  std::vector<int> shared;  // The buffers that all iterations see.
  std::vector<int> own;     // Those that last for one iteration.
  Reductions reductions;
  int64_t grain = 1;  // A thread takes a multiple of this many iterations.
  bool has_launches = false;
};

/// It serves one loop for one call, however often that runs the loop.
class Team {
 public:
  Team(CpuCall& call, const Plan::Loop& loop);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Runs all iterations. It throws the error of the first that fails.
  void Run();

 private:
  class Worker;

  int ThreadsFor(int64_t iterations) const;
  void Share(int64_t begin, int64_t end, int threads);
  void Fail(int64_t iteration, std::exception_ptr error);
  void NoticeInterrupts();

  CpuCall& call_;
  const Plan::Loop& loop_;
  double seconds_ = 0;  // For one iteration, as last measured.
  std::vector<std::unique_ptr<Worker>> workers_;

  std::mutex mutex_;
  std::atomic<int64_t> first_failure_;  // Where the range starts that `error_` comes from.
  std::exception_ptr error_;
};

}  // namespace cinn::runtime
