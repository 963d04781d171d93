// Products of matrices, through cuBLAS.
#pragma once

#include "cinn/runtime/cuda/queue.h"
#include "cinn/runtime/frame.h"

namespace cinn::runtime::cuda {

/// A product as cuBLAS's arguments.
struct Matmul {
  struct Matrix {
    Matrix(const Plan::GpuMatmul::Matrix& matrix, const Frame& frame);
    bool operator==(const Matrix&) const = default;

    void* address;
    Type type;
    int operation;
    int64_t leading;
    int64_t batch_stride;
  };

  /// The first product of a call allocates `workspace`, and the rest reuse it.
  Matmul(const Plan::GpuMatmul& step, const Frame& frame, const Queue& queue, Tensor& workspace);
  bool operator==(const Matmul&) const = default;

  int64_t result_bytes() const { return batch * rows * columns * result.type.bytes(); }

  Matrix lhs, rhs, result;
  int64_t batch, rows, columns, depth;
  bool uses_tf32;
  void* workspace = nullptr;
};

/// Queues a product whose result is not empty. Many threads may call it, with any streams and
/// devices. The device's context must be current.
void Start(const Matmul& matmul, const Device& device, Stream stream);

}  // namespace cinn::runtime::cuda
