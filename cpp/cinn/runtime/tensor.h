// A dense, row-major array in host memory. Copies share the data.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cinn/common/error.h"
#include "cinn/common/scalar.h"
#include "cinn/common/type.h"

namespace cinn::runtime {

/// The dtype of a C++ number.
template <class T>
constexpr Type DtypeOf() {
  constexpr int kBits = 8 * sizeof(T);
  if constexpr (std::same_as<T, bool>) return Bool();
  if constexpr (std::floating_point<T>) return Float(kBits);
  return std::is_signed_v<T> ? Int(kBits) : UInt(kBits);
}

class Tensor {
 public:
  Tensor() = default;
  /// Allocates, without initialising.
  Tensor(Type type, std::vector<int64_t> shape);
  /// Views `data`, and keeps `owner` alive. Without an owner the caller keeps the data alive.
  Tensor(Type type, std::vector<int64_t> shape, void* data, std::shared_ptr<void> owner = {});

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

  template <class T>
  std::span<T> values() const {
    if (DtypeOf<T>() != type_)
      throw TypeError("expected a tensor of ", DtypeOf<T>(), ", got ", type_);
    return {static_cast<T*>(data_), static_cast<size_t>(size())};
  }
  Scalar At(int64_t position) const;

  Tensor Clone() const;
  /// Overwrites the data with that of a tensor of as many bytes.
  void CopyFrom(const Tensor& source) const;
  bool Overlaps(const Tensor& other) const;

  /// The dtype and shape, as in "float32[2, 3]".
  std::string str() const { return Str(type_, ListStr(shape_)); }

 private:
  Type type_;
  std::vector<int64_t> shape_;
  int64_t bytes_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

}  // namespace cinn::runtime

namespace cinn {
using runtime::Tensor;
}  // namespace cinn
