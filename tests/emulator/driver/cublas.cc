// The part of cuBLAS that cinn uses. It refuses what the real one documents as invalid, and runs
// plain loops on the stream. NVIDIA's header is not installed, so its numbers are spelled out.
#include <library_types.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <thread>
#include <utility>

#include "controls.h"
#include "driver/memory.h"
#include "driver/stream.h"
#include "executor/access.h"
#include "kernel/interface.h"

struct cublasContext : emulator::Object {
  CUstream stream = nullptr;
  std::thread::id user = std::this_thread::get_id();  // That last chose the stream.
  int math_mode = 0;
  CUdeviceptr workspace = 0;
  size_t workspace_bytes = 0;
};

namespace emulator {
namespace {

enum Status : uint8_t { kSuccess = 0, kOutOfMemory = 3, kInvalidValue = 7, kFailed = 13 };
enum Compute : uint8_t { kFloat32 = 68, kFloat64 = 70, kTf32 = 77 };

struct Log {
  std::string lines;
};

int CallCublas(const std::function<void()>& body, const char* name = __builtin_FUNCTION()) {
  switch (Call(body, name)) {
    case CUDA_SUCCESS: return kSuccess;
    case CUDA_ERROR_OUT_OF_MEMORY: return kOutOfMemory;
    case CUDA_ERROR_INVALID_VALUE: return kInvalidValue;
    default: return kFailed;
  }
}

template <class... Pieces>
void Expect(bool condition, const Pieces&... pieces) {
  Require(condition, CUDA_ERROR_INVALID_VALUE, pieces...);
}

/// The bytes from `address`, which must be in the memory of `context`.
std::span<char> Reach(const CUctx_st* context, CUdeviceptr address, size_t bytes) {
  const Location location = Locate(address, bytes);
  Expect(location.context == context, "the memory belongs to another device than the handle");
  return location.allocation.subspan(location.offset, bytes);
}

/// A batch of matrices, each stored column after column.
struct Matrices {
  const void* address;
  int type;
  int64_t leading;
  int64_t stride;
  int64_t height;  // These three are of the matrix that is multiplied.
  int64_t width;
  bool transposed;

  size_t element_bytes() const { return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2; }

  size_t Offset(int64_t matrix, int64_t row, int64_t column) const {
    if (transposed) std::swap(row, column);
    return (matrix * stride + column * leading + row) * element_bytes();
  }

  std::span<char> Bytes(const CUctx_st* context, int64_t batch) const {
    return Reach(context, reinterpret_cast<CUdeviceptr>(address),
                 Offset(batch - 1, height - 1, width - 1) + element_bytes());
  }

  void Check(const char* name) const {
    const int64_t length = transposed ? width : height;
    Expect(leading >= std::max<int64_t>(length, 1), "ld", name, " is ", leading, " for ", length);
    Expect(stride >= 0, "the stride of ", name, " is negative");
    Expect(reinterpret_cast<uintptr_t>(address) % element_bytes() == 0, name, " is misaligned");
  }
};

template <class T>
T& At(char* bytes) {
  return *reinterpret_cast<T*>(bytes);
}

double Read(char* bytes, int type, bool as_tf32) {
  if (type == CUDA_R_64F) return At<double>(bytes);
  if (type == CUDA_R_16F) return cvt_f32_f16(At<uint16_t>(bytes));
  if (type == CUDA_R_16BF) return cvt_f32_bf16(At<uint16_t>(bytes));
  constexpr uint32_t kDropped = (1 << 13) - 1;  // TF32 keeps 10 bits of the 23.
  return std::bit_cast<float>(At<uint32_t>(bytes) & ~(as_tf32 ? kDropped : 0));
}

void Write(char* bytes, int type, double value) {
  const auto single = static_cast<float>(value);
  if (type == CUDA_R_64F) At<double>(bytes) = value;
  if (type == CUDA_R_32F) At<float>(bytes) = single;
  if (type == CUDA_R_16F) At<uint16_t>(bytes) = cvt_rn_f16_f32(single);
  if (type == CUDA_R_16BF) At<uint16_t>(bytes) = cvt_rn_bf16_f32(single);
}

struct Gemm {
  Matrices a, b, c;
  int64_t batch;
  int compute;
  cublasContext handle;  // As it was at the call.

  bool HasKnownTypes() const {
    if (a.type != b.type) return false;
    if (compute == kFloat64) return a.type == CUDA_R_64F && c.type == CUDA_R_64F;
    if (a.type == CUDA_R_32F) return c.type == a.type && (compute == kFloat32 || compute == kTf32);
    return (a.type == CUDA_R_16F || a.type == CUDA_R_16BF) && compute == kFloat32 &&
           (c.type == a.type || c.type == CUDA_R_32F);
  }

  void Check() const {
    Expect(std::min({c.height, c.width, a.width, batch}) > 0, "an empty product is not emulated");
    Require(HasKnownTypes(), CUDA_ERROR_NOT_SUPPORTED, "these types do not go together");
    a.Check("a");
    b.Check("b");
    c.Check("c");
    const bool follow = c.stride >= (c.width - 1) * c.leading + c.height;
    const bool interleave = c.stride >= c.height && (batch - 1) * c.stride + c.height <= c.leading;
    Expect(batch == 1 || follow || interleave, "the results overlap");
    const std::span result = c.Bytes(handle.context, batch);
    for (const std::span operand : {a.Bytes(handle.context, batch), b.Bytes(handle.context, batch)})
      Expect(&operand.back() < result.data() || &result.back() < operand.data(),
             "the result overlaps an operand");
  }

  void Run() const {
    // Enough to show that something else still needed it.
    const size_t used = std::min<size_t>(handle.workspace_bytes, 1 << 16);
    if (used > 0) std::ranges::fill(Reach(handle.context, handle.workspace, used), kPoison);
    char* const left = a.Bytes(handle.context, batch).data();
    char* const right = b.Bytes(handle.context, batch).data();
    char* const result = c.Bytes(handle.context, batch).data();
    const bool as_tf32 = compute == kTf32;
    for (int64_t matrix = 0; matrix < batch; ++matrix) {
      for (int64_t column = 0; column < c.width; ++column) {
        for (int64_t row = 0; row < c.height; ++row) {
          // One running sum in the compute type, which is as coarse as any order of the real one.
          const auto dot = [&]<class T>(T sum) -> double {
            for (int64_t k = 0; k < a.width; ++k) {
              sum = std::fma(
                  static_cast<T>(Read(left + a.Offset(matrix, row, k), a.type, as_tf32)),
                  static_cast<T>(Read(right + b.Offset(matrix, k, column), b.type, as_tf32)), sum);
            }
            return sum;
          };
          Write(result + c.Offset(matrix, row, column), c.type,
                compute == kFloat64 ? dot(0.0) : dot(0.0F));
        }
      }
    }
  }

  std::string str() const {
    return Str("transa=", a.transposed, " transb=", b.transposed, " m=", c.height, " n=", c.width,
               " k=", a.width, " lda=", a.leading, " ldb=", b.leading, " ldc=", c.leading,
               " stridea=", a.stride, " strideb=", b.stride, " stridec=", c.stride,
               " batch=", batch, " atype=", a.type, " ctype=", c.type, " compute=", compute,
               " math=", handle.math_mode, " stream=", reinterpret_cast<uintptr_t>(handle.stream),
               " device=", handle.context->device, " workspace=", handle.workspace);
  }
};

}  // namespace
}  // namespace emulator

using namespace emulator;

#pragma GCC visibility push(default)
extern "C" {

const char* cublasGetStatusString(int status) {
  const char* reason = nullptr;
  cuGetErrorString(status == kSuccess ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN, &reason);
  return reason;
}

int cublasCreate_v2(cublasContext** handle) {
  return CallCublas([&] {
    CheckSafeDuringCapture();  // It allocates.
    *handle = Create<cublasContext>(&CurrentContext());
    ++Value("cublas_handles");
  });
}

int cublasSetMathMode(cublasContext* handle, int mode) {
  return CallCublas([&] {
    Expect((mode & ~16) >= 0 && (mode & ~16) <= 4, "unknown math mode");
    Live(handle).math_mode = mode;
  });
}

int cublasSetStream_v2(cublasContext* handle, CUstream stream) {
  return CallCublas([&] {
    Live(handle).stream = stream;
    handle->user = std::this_thread::get_id();
    handle->workspace = 0;
    handle->workspace_bytes = 0;
  });
}

int cublasSetWorkspace_v2(cublasContext* handle, void* workspace, size_t bytes) {
  return CallCublas([&] {
    Live(handle).workspace = reinterpret_cast<CUdeviceptr>(workspace);
    handle->workspace_bytes = bytes;
    Expect(handle->workspace % 256 == 0, "the workspace is not aligned to 256 bytes");
    Reach(handle->context, handle->workspace, bytes);
  });
}

int cublasGemmStridedBatchedEx_64(cublasContext* handle, int transa, int transb, int64_t m,
                                  int64_t n, int64_t k, const void* alpha, const void* a, int atype,
                                  int64_t lda, long long stridea, const void* b, int btype,
                                  int64_t ldb, long long strideb, const void* beta, void* c,
                                  int ctype, int64_t ldc, long long stridec, int64_t batch,
                                  int compute, int algorithm) {
  return CallCublas([&] {
    CUstream_st& stream = StreamOf(Live(handle).stream);
    Require(handle->context == &CurrentContext() && stream.context == handle->context,
            CUDA_ERROR_INVALID_CONTEXT, "the handle or its stream belongs to another context");
    Expect(handle->user == std::this_thread::get_id(), "another thread is using the handle");
    Expect(std::min(transa, transb) >= 0 && std::max(transa, transb) <= 2, "unknown operation");
    const auto scalar = [&](const void* value) -> double {
      return compute == kFloat64 ? *static_cast<const double*>(value)
                                 : *static_cast<const float*>(value);
    };
    Require(scalar(alpha) == 1 && scalar(beta) == 0 && algorithm == -1, CUDA_ERROR_NOT_SUPPORTED,
            "only a plain product by the default algorithm is emulated");
    const Gemm gemm{{a, atype, lda, stridea, m, k, transa != 0},
                    {b, btype, ldb, strideb, k, n, transb != 0},
                    {c, ctype, ldc, stridec, m, n, false},
                    batch,
                    compute,
                    *handle};
    gemm.Check();
    Enqueue(stream, [gemm] { gemm.Run(); });
    Global<Log>().lines += gemm.str() + '\n';
  });
}
}
#pragma GCC visibility pop

const char* emulator_take_products() {
  static std::string taken;
  taken = std::exchange(Global<Log>().lines, "");
  return taken.c_str();
}
