// A dense, row-major array in the memory of the host or of a GPU. Copies share the data.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cinn/common/error.h"
#include "cinn/common/scalar.h"
#include "cinn/common/type.h"
#include "cinn/runtime/cuda/stream.h"

namespace cinn::runtime {

namespace cuda {
struct Block;
class Queue;
}  // namespace cuda

/// In place of the ordinal of a GPU.
inline constexpr int kHost = -1;

/// The dtype of a C++ number.
template <class T>
constexpr Type DtypeOf() {
  constexpr int kBits = 8 * sizeof(T);
  if constexpr (std::same_as<T, bool>) return Bool();
  if constexpr (std::floating_point<T>) return Float(kBits);
  return std::is_signed_v<T> ? Int(kBits) : UInt(kBits);
}

/// A tensor that cinn allocated on a GPU remembers the streams that use it, so work on any stream
/// sees what was last written, and the tensor may be dropped while work is in flight. For a view of
/// other device memory, both are up to the caller.
class Tensor {
 public:
  Tensor() = default;
  /// Allocates, without initialising.
  Tensor(Type type, std::vector<int64_t> shape);
  /// Views `data`, and keeps `owner` alive. Without an owner the caller keeps the data alive.
  Tensor(Type type, std::vector<int64_t> shape, void* data, std::shared_ptr<void> owner = {},
         int device = kHost);

  /// Allocates on a GPU or on kHost, without initialising. `stream` is the first to use it.
  static Tensor On(int device, Type type, std::vector<int64_t> shape, Stream stream = nullptr);

  static Tensor FromScalars(Type type, std::vector<int64_t> shape, std::span<const Scalar> values);
  template <class T>
  static Tensor From(std::vector<int64_t> shape, const std::vector<T>& values) {
    return FromScalars(DtypeOf<T>(), std::move(shape),
                       std::vector<Scalar>(values.begin(), values.end()));
  }

  bool defined() const { return !type_.is_void(); }
  Type type() const { return type_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t size() const { return bytes_ == 0 ? 0 : bytes_ / type_.bytes(); }
  int64_t bytes() const { return bytes_; }
  void* data() const { return data_; }
  const std::shared_ptr<void>& owner() const { return owner_; }
  int device() const { return device_; }
  bool on_host() const { return device_ == kHost; }

  template <class T>
  std::span<T> values() const {
    ExpectOnHost();
    if (DtypeOf<T>() != type_)
      throw TypeError("expected a tensor of ", DtypeOf<T>(), ", got ", type_);
    return {static_cast<T*>(data_), static_cast<size_t>(size())};
  }
  Scalar At(int64_t position) const;
  /// The first bytes of this tensor, as one of another dtype and shape.
  Tensor Front(Type type, std::vector<int64_t> shape) const;
  /// A complex tensor as floats, with a last axis for the two parts. Any other stays as it is.
  Tensor AsPairs() const;
  /// The inverse, for floats with such an axis. A complex tensor stays as it is.
  Tensor AsComplex() const;

  // A copy within a GPU is queued on `stream`. One to or from the host is also waited for.

  Tensor Clone(Stream stream = nullptr) const;
  /// A copy on a GPU or on kHost, or this tensor if it is there already.
  Tensor To(int device, Stream stream = nullptr) const;
  /// Overwrites the data with that of a tensor of as many bytes, but not one on another GPU.
  void CopyFrom(const Tensor& source, Stream stream = nullptr) const;
  /// For a consumer outside cinn, as in DLPack: `stream` waits for the last write, and the memory
  /// is not reused before the work that `stream` is given while the tensor lives.
  void ShareWith(Stream stream) const;
  /// The same for a consumer that names no stream and does its own waiting.
  void ShareWithAnyStream() const;
  bool Overlaps(const Tensor& other) const;

  /// The dtype and shape, as in "float32[2, 3]".
  std::string str() const { return Str(type_, ListStr(shape_)); }

 private:
  friend class cuda::Queue;

  void ExpectOnHost() const;

  Type type_;
  int device_ = kHost;
  std::vector<int64_t> shape_;
  int64_t bytes_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
  cuda::Block* block_ = nullptr;  // The owner, if that is cinn's device memory.
};

}  // namespace cinn::runtime

namespace cinn {
using runtime::Tensor;
}  // namespace cinn
