#include "cinn/backend/cuda/routines/routines.h"

#include "cinn/backend/cuda/emit/expressions.h"

namespace cinn::backend::cuda {
namespace {

constexpr std::string_view kHelpers = R"(
__device__ __forceinline__ int64 thread_number() {
  return int64(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ int64 least(int64 a, int64 b) { return b < a ? b : a; }
)";

}  // namespace

int RoutineWriter::AddTemporary(Type type, const Dim& size) {
  source_.temporaries.push_back({type, size});
  return buffers_++;
}

void RoutineWriter::Define(std::string_view text) {
  if (source_.text.find(text) == std::string::npos) source_.text += text;
}

void RoutineWriter::DefineType(std::string_view name, Type type) {
  Define(Str("using ", name, " = ", TypeName(type), ";\n"));
}

void RoutineWriter::DefineFunction(std::string_view name, std::string_view parameters_and_body) {
  Define(Str("\nextern \"C\" __global__ void __launch_bounds__(", kThreads, ") ", name,
             parameters_and_body));
}

void RoutineWriter::AddLaunch(Launch launch, std::string_view work_of_a_block) {
  if (launch.blocks == 0) return;
  if (launch.checks_indices) prelude_.Use("rare_bad_index");
  std::string schedule = Str(launch.function, ": ", Brief(launch.blocks), " blocks of ",
                             launch.threads, ", ", work_of_a_block);
  source_.functions.push_back({std::move(launch), std::move(schedule)});
}

void RoutineWriter::AddLaunchForEach(const Dim& count, std::string_view piece, Launch launch) {
  launch.sizes.insert(launch.sizes.begin(), count);
  launch.blocks = ir::CeilDiv(count, kThreads);
  launch.threads = kThreads;
  AddLaunch(std::move(launch), Str("a thread for each ", piece));
}

Source RoutineWriter::Finish() && {
  source_.text = Str(prelude_, kHelpers, "\n", source_.text);
  return std::move(source_);
}

}  // namespace cinn::backend::cuda
