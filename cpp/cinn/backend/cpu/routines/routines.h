// Routines for the CPU: C++ functions that are launched as generated code is.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "cinn/backend/routines.h"
#include "cinn/runtime/plan.h"

namespace cinn::backend::cpu {

/// They lack their buffers. Each takes all those of the routine.
using Launches = std::vector<runtime::Plan::Launch>;

Launches LaunchesOf(const Sort& sort);
Launches LaunchesOf(const Search& search);
Launches LaunchesOf(const BoolQuery& query);
Launches LaunchesOf(const TruePositions& positions);
Launches LaunchesOf(const Scan& scan);
Launches LaunchesOf(const OrderedProduct& product);
Launches LaunchesOf(const Scatter& scatter);
Launches LaunchesOf(const Cholesky& cholesky);
Launches LaunchesOf(const Substitution& substitution);

// For their definitions.

/// What a PhaseFunction is given, besides its sizes and tasks.
struct TaskContext {
  void* const* buffers;
  void* scratch;
  runtime::CallContext* call;

  template <class T>
  T* buffer(int number) const {
    return static_cast<T*>(buffers[number]);
  }

  /// Makes the call raise when the launch ends, in the way that generated code does.
  void Fail(ir::Check check, int64_t index, int64_t extent) const {
    const int8_t chosen = 1;
    const int64_t word = FailureCode(check) + extent;
    int64_t unused = 0;
    call->rare(call, static_cast<int32_t>(ir::Builtin::kBadIndex), 1, &chosen, &index, &word,
               &unused);
  }
};

/// The PhaseFunction that calls `Task::Run` for each task. The members of `Task` are the launch's
/// sizes, in order.
template <class Task>
void RunTasks(void* const* buffers, const int64_t* sizes, void* scratch, runtime::CallContext* call,
              int64_t begin, int64_t end) {
  Task task;
  std::memcpy(&task, sizes, sizeof task);
  for (int64_t number = begin; number < end; ++number) task.Run({buffers, scratch, call}, number);
}

/// RunTasks for the `Task` of the unsigned integer that is as wide as `type`.
template <template <class> class Task>
runtime::PhaseFunction ForBitsOf(Type type) {
  if (type.bytes() == 1) return RunTasks<Task<uint8_t>>;
  if (type.bytes() == 2) return RunTasks<Task<uint16_t>>;
  return type.bytes() == 4 ? RunTasks<Task<uint32_t>> : RunTasks<Task<uint64_t>>;
}

/// Neighbouring rows that a task walks together, so that it uses whole cache lines.
struct Strip {
  static constexpr int64_t kWidth = 256;

  static Dim CountIn(const Rows& rows) { return rows.outer * ir::CeilDiv(rows.inner, kWidth); }

  Strip(int64_t number, int64_t inner) {
    const int64_t strips = (inner + kWidth - 1) / kWidth;
    outer = number / strips;
    first = number % strips * kWidth;
    width = std::min(kWidth, inner - first);
  }

  int64_t outer;
  int64_t first;
  int64_t width;
};

}  // namespace cinn::backend::cpu
