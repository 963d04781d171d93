// What generated CPU code and the runtime agree on.
#pragma once

#include <atomic>
#include <cstdint>

#include "cinn/common/error.h"

namespace cinn::runtime {

/// The state of one call. Generated code knows the first three members.
struct CallContext {
  /// For each lane where `chosen` is not zero, `results = function(a, b)`. `function` is an
  /// ir::Builtin, and the lanes hold float64 or int64 as it requires.
  using RareFunction = void (*)(CallContext* context, int32_t function, int32_t lanes,
                                const int8_t* chosen, const int64_t* a, const int64_t* b,
                                int64_t* results);

  /// For the code of a loop: runs the step that lies `distance` past the loop's own, or if that is
  /// 0, only looks for an interrupt. Gives false if the call has failed.
  using StepFunction = bool (*)(CallContext* context, int64_t distance);

  CallContext();
  /// Throws for the first bad index that a kernel met.
  void RaiseIfFailed() const;

  RareFunction rare;
  StepFunction run_step = nullptr;
  std::atomic<bool> failed = false;
  int64_t bad_index = 0;
  int64_t bad_word = 0;
};

/// What a call throws when a kernel meets an index that is out of range. `word` is as for
/// ir::kCheckShift.
Error BadIndex(int64_t index, int64_t word);

/// Runs tasks [begin, end) of one phase of a kernel. `scratch` belongs to the calling thread.
using PhaseFunction = void (*)(void* const* buffers, const int64_t* symbols, void* scratch,
                               CallContext* context, int64_t begin, int64_t end);

/// Generated code may assume this of the buffers that it writes.
inline constexpr int kOutputAlignment = 16;

}  // namespace cinn::runtime
