#include "cinn/backend/cuda/emit/strided_copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "cinn/backend/cuda/nvrtc/nvrtc.h"
#include "cinn/common/global_lock.h"
#include "cinn/runtime/cuda/launch.h"
#include "cinn/runtime/cuda/module.h"
#include "cinn/runtime/cuda/queue.h"

namespace cinn::backend::cuda {
namespace {

using runtime::cuda::AddressOf;
using runtime::cuda::Module;
using runtime::cuda::Queue;

constexpr int kThreads = 256;
constexpr int64_t kMaxBlocks = 1 << 16;

enum class Direction : uint8_t { kToDense, kToStrided };

struct Axis {
  int64_t extent;
  int64_t stride;
};

/// As few as describe the array, innermost first. The first counts contiguous bytes.
std::vector<Axis> AxesOf(const StridedArray& array) {
  std::vector<Axis> axes = {{array.type.bytes(), 1}};
  for (size_t d = array.shape.size(); d-- > 0;) {
    if (array.byte_strides[d] == axes.back().extent * axes.back().stride) {
      axes.back().extent *= array.shape[d];
    } else if (array.shape[d] != 1) {
      axes.push_back({array.shape[d], array.byte_strides[d]});
    }
  }
  return axes;
}

/// The most bytes, up to 8, that a thread can move at once.
int64_t WordBytes(const std::vector<Axis>& axes, const void* strided, const void* dense) {
  uint64_t bits = 8 | axes[0].extent | AddressOf(strided) | AddressOf(dense);
  for (const Axis& axis : std::span(axes).subspan(1)) bits |= axis.stride;
  return int64_t{1} << std::countr_zero(bits);
}

std::string Source(size_t rank, int64_t word_bytes, Direction direction) {
  static constexpr std::array kWords = {"char", "short", "int", "long long"};
  const std::string word = Str("unsigned ", kWords.at(std::countr_zero<uint64_t>(word_bytes)));
  std::string parameters;
  std::string walk;
  for (size_t d = 0; d < rank; ++d) {
    parameters += Str(", long long extent", d, ", long long stride", d);
    walk +=
        Str("    offset += rest % extent", d, " * stride", d, ";\n    rest /= extent", d, ";\n");
  }
  const std::string element = Str("*(", word, "*)(strided + offset)");
  return Str("extern \"C\" __global__ void __launch_bounds__(", kThreads, ") strided_copy(", word,
             "* dense, unsigned char* strided, long long first, long long count", parameters,
             ") {\n", "  const long long step = (long long)gridDim.x * blockDim.x;\n",
             "  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < count; "
             "i += step) {\n",
             "    long long rest = i, offset = first;\n", walk, "    ",
             direction == Direction::kToDense ? "dense[i] = " + element : element + " = dense[i]",
             ";\n  }\n}\n");
}

/// There are few, so they are kept for good.
const Module& ModuleFor(const std::string& source, int capability) {
  using Key = std::pair<int, std::string>;
  static auto* const kModules = new std::map<Key, std::shared_ptr<const Module>>;
  const Key key(capability, source);
  {
    const auto lock = Lock(GlobalLock::kCodeCache);
    if (const auto found = kModules->find(key); found != kModules->end()) return *found->second;
  }
  const MachineCode code =
      CompileModule(source, ChosenArchitecture({.features = {Str("sm_", capability)}}));
  const auto lock = Lock(GlobalLock::kCodeCache);
  return *kModules->try_emplace(key, code.module).first->second;
}

void Copy(const Tensor& dense, const StridedArray& array, Direction direction, const Queue& queue) {
  if (array.byte_strides.size() != array.shape.size()) {
    throw ValueError("expected ", array.shape.size(), " strides, got ", array.byte_strides.size());
  }
  if (dense.bytes() == 0) return;
  std::vector<Axis> axes = AxesOf(array);
  if (axes.size() == 1) {
    const Tensor view(array.type, array.shape, array.data, {}, array.device);
    return direction == Direction::kToDense ? queue.Copy(view, dense) : queue.Copy(dense, view);
  }
  const int64_t word_bytes = WordBytes(axes, array.data, dense.data());
  axes[0] = {axes[0].extent / word_bytes, word_bytes};
  if (axes[0].extent == 1) axes.erase(axes.begin());

  const int64_t count = dense.bytes() / word_bytes;
  // The kernel is given the array's lowest address, as kernels are for any buffer.
  uint64_t first = 0;
  for (const Axis& axis : axes) first -= std::min<int64_t>(0, (axis.extent - 1) * axis.stride);
  runtime::cuda::Launch launch{
      .function = ModuleFor(Source(axes.size(), word_bytes, direction), queue.device().capability())
                      .Function(queue.device(), "strided_copy", 0),
      .blocks = static_cast<unsigned>(std::min((count - 1) / kThreads + 1, kMaxBlocks)),
      .threads = kThreads,
      .arguments = {AddressOf(dense.data()), AddressOf(array.data) - first, first,
                    static_cast<uint64_t>(count)}};
  for (const Axis& axis : axes) {
    launch.arguments.push_back(axis.extent);
    launch.arguments.push_back(axis.stride);
  }
  queue.WillRead(dense);
  Start(launch, queue.stream());
  queue.Wrote({&dense, direction == Direction::kToDense ? 1U : 0U});
}

}  // namespace

Tensor DenseCopy(const StridedArray& array, runtime::Stream stream) {
  const Queue queue(array.device, stream);
  Tensor tensor = queue.Allocate(array.type, array.shape);
  Copy(tensor, array, Direction::kToDense, queue);
  return tensor;
}

void CopyToStrided(const Tensor& tensor, const StridedArray& array, runtime::Stream stream) {
  if (tensor.type() != array.type || tensor.shape() != array.shape ||
      tensor.device() != array.device) {
    throw ValueError("expected ", array.type, ListStr(array.shape), " on device ", array.device,
                     ", got ", tensor, " on device ", tensor.device());
  }
  Copy(tensor, array, Direction::kToStrided, Queue(array.device, stream));
}

}  // namespace cinn::backend::cuda
