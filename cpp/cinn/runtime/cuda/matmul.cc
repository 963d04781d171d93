#include "cinn/runtime/cuda/matmul.h"

#include <map>

#include "cinn/common/global_lock.h"
#include "cinn/runtime/cuda/cublas.h"

namespace cinn::runtime::cuda {
namespace {

/// A handle that no other thread has. It holds nothing of a stream's, so any stream may be next.
class BorrowedHandle {
 public:
  explicit BorrowedHandle(const Device& device) : device_(device), handle_(TakeIdle()) {
    if (handle_ != nullptr) return;
    const OutsideCapture outside;
    CheckCublas(TheCublas().Create(&handle_), "start");
    CheckCublas(TheCublas().SetMathMode(handle_, kNoNarrowPartialSums), "start");
  }
  BorrowedHandle(const BorrowedHandle&) = delete;
  BorrowedHandle& operator=(const BorrowedHandle&) = delete;
  ~BorrowedHandle() {
    const auto lock = Lock(GlobalLock::kDevices);
    Idle().push_back(handle_);
  }

  CublasHandle get() const { return handle_; }

 private:
  /// They are never destroyed, since that waits for the device.
  std::vector<CublasHandle>& Idle() const {
    static auto* const kIdle = new std::map<int, std::vector<CublasHandle>>;
    return (*kIdle)[device_.ordinal()];
  }

  CublasHandle TakeIdle() const {
    const auto lock = Lock(GlobalLock::kDevices);
    if (Idle().empty()) return nullptr;
    CublasHandle handle = Idle().back();
    Idle().pop_back();
    return handle;
  }

  const Device& device_;
  CublasHandle handle_;
};

/// As NVIDIA recommends. The size decides the algorithm, and so the bits, so it never varies.
int64_t WorkspaceBytes(const Device& device) {
  return (device.capability() >= 90 ? int64_t{32} : int64_t{4}) << 20;
}

int DataTypeOf(Type type) {
  if (type.is_half()) return type.is_bfloat16() ? kDataBfloat16 : kDataFloat16;
  return type.bits() == 64 ? kDataFloat64 : kDataFloat32;
}

}  // namespace

Matmul::Matrix::Matrix(const Plan::GpuMatmul::Matrix& matrix, const Frame& frame)
    : address(static_cast<char*>(frame.address(matrix.buffer)) +
              frame.ValueOf(matrix.offset) * matrix.type.bytes()),
      type(matrix.type),
      operation(matrix.transposed ? kTransposed : kAsStored),
      leading(frame.ValueOf(matrix.leading)),
      batch_stride(frame.ValueOf(matrix.batch_stride)) {}

Matmul::Matmul(const Plan::GpuMatmul& step, const Frame& frame, const Queue& queue,
               Tensor& workspace)
    : lhs(step.lhs, frame),
      rhs(step.rhs, frame),
      result(step.result, frame),
      batch(frame.ValueOf(step.batch)),
      rows(frame.ValueOf(step.rows)),
      columns(frame.ValueOf(step.columns)),
      depth(frame.ValueOf(step.depth)),
      uses_tf32(step.uses_tf32) {
  if (result_bytes() == 0 || depth == 0) return;
  // From the pool, which gives it to no other stream while the product runs.
  if (!workspace.defined()) workspace = queue.Allocate(UInt(8), {WorkspaceBytes(queue.device())});
  this->workspace = workspace.data();
}

void Start(const Matmul& matmul, const Device& device, Stream stream) {
  const Matmul::Matrix& result = matmul.result;
  if (matmul.depth == 0) {
    return Check(
        TheDriver().MemsetD8Async(AddressOf(result.address), 0, matmul.result_bytes(), stream),
        "clear memory");
  }

  const Cublas& cublas = TheCublas();
  const BorrowedHandle handle(device);
  // In this order, because setting the stream resets the workspace.
  CheckCublas(cublas.SetStream(handle.get(), stream), "use the stream");
  CheckCublas(cublas.SetWorkspace(handle.get(), matmul.workspace, WorkspaceBytes(device)),
              "use its workspace");

  // cuBLAS goes by columns, and so sees each matrix transposed: result' = rhs' @ lhs'.
  const Matmul::Matrix& a = matmul.rhs;
  const Matmul::Matrix& b = matmul.lhs;
  const auto multiply = [&]<class T>(T one, int compute_type) {
    const T zero = 0;
    return cublas.Gemm(handle.get(), a.operation, b.operation, matmul.columns, matmul.rows,
                       matmul.depth, &one, a.address, DataTypeOf(a.type), a.leading, a.batch_stride,
                       b.address, DataTypeOf(b.type), b.leading, b.batch_stride, &zero,
                       result.address, DataTypeOf(result.type), result.leading, result.batch_stride,
                       matmul.batch, compute_type, kDefaultAlgorithm);
  };
  CheckCublas(result.type == Float(64)
                  ? multiply(1.0, kComputeFloat64)
                  : multiply(1.0F, matmul.uses_tf32 ? kComputeTf32 : kComputeFloat32),
              "multiply matrices");
}

}  // namespace cinn::runtime::cuda
