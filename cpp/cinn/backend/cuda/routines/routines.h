// Routines for the GPU, as CUDA C. The number of launches never depends on a size: one that a call
// does not need has no blocks. None uses an atomic but to report a failure.
#pragma once

#include <string_view>
#include <vector>

#include "cinn/backend/cuda/emit/prelude.h"
#include "cinn/backend/cuda/emit/source.h"
#include "cinn/backend/routines.h"

namespace cinn::backend::cuda {

/// Collects the text, the temporaries and the launches of one routine.
class RoutineWriter {
 public:
  using Launch = runtime::Plan::GpuLaunch;
  static constexpr int kThreads = 256;

  /// `buffers` counts the routine's operands and results.
  explicit RoutineWriter(int buffers) : buffers_(buffers) {}

  Prelude& prelude() { return prelude_; }
  /// Gives the number of its buffer.
  int AddTemporary(Type type, const Dim& size);
  /// Appends `text`, unless it is there already.
  void Define(std::string_view text);
  void DefineType(std::string_view name, Type type);
  /// `parameters_and_body` starts at the opening parenthesis.
  void DefineFunction(std::string_view name, std::string_view parameters_and_body);

  void AddLaunch(Launch launch, std::string_view work_of_a_block);
  /// With a thread for each of `count` pieces of work. `count` goes before the other sizes.
  void AddLaunchForEach(const Dim& count, std::string_view piece, Launch launch);

  Source Finish() &&;

 private:
  int buffers_;
  Prelude prelude_;
  Source source_;
};

/// `buffers` are the operand and the results.
void Write(RoutineWriter& out, const Sort& sort, std::vector<int> buffers);
/// The two buffers may be one.
void Write(RoutineWriter& out, const Scan& scan, int values, int results);

void Write(RoutineWriter& out, const Sort& sort);
void Write(RoutineWriter& out, const Search& search);
void Write(RoutineWriter& out, const BoolQuery& query);
void Write(RoutineWriter& out, const TruePositions& positions);
void Write(RoutineWriter& out, const Scan& scan);
void Write(RoutineWriter& out, const OrderedProduct& product);
void Write(RoutineWriter& out, const Scatter& scatter);
void Write(RoutineWriter& out, const Cholesky& cholesky);
void Write(RoutineWriter& out, const Substitution& substitution);

}  // namespace cinn::backend::cuda
