#include "cinn/runtime/tensor.h"

#include <algorithm>
#include <cstring>

#include "cinn/runtime/buffer_pool.h"
#include "cinn/runtime/cuda/queue.h"

namespace cinn::runtime {

Tensor::Tensor(Type type, std::vector<int64_t> shape) : Tensor(type, std::move(shape), nullptr) {
  owner_ = Allocate(bytes_);
  data_ = owner_.get();
}

Tensor::Tensor(Type type, std::vector<int64_t> shape, void* data, std::shared_ptr<void> owner,
               int device)
    : type_(type),
      device_(device),
      shape_(std::move(shape)),
      data_(data),
      owner_(std::move(owner)) {
  if (!type.is_dtype() && !type.is_complex()) throw TypeError("a tensor needs a dtype, got ", type);
  bytes_ = std::ranges::count(shape_, 0) == 0 ? type.bytes() : 0;
  for (const int64_t extent : shape_) {
    if (extent < 0) throw ValueError("expected sizes of 0 or more, got ", str());
    if (__builtin_mul_overflow(bytes_, extent, &bytes_)) {
      throw ValueError("the size of ", str(), " overflows 64 bits");
    }
  }
}

Tensor Tensor::On(int device, Type type, std::vector<int64_t> shape, Stream stream) {
  if (device == kHost) return {type, std::move(shape)};
  const cuda::Queue queue(device, stream);
  Tensor tensor = queue.Allocate(type, std::move(shape));
  queue.Wrote({});  // The block may come from a borrower on this stream, and be dropped unused.
  return tensor;
}

Tensor Tensor::FromScalars(Type type, std::vector<int64_t> shape, std::span<const Scalar> values) {
  const Tensor layout(type, shape, nullptr);
  if (layout.size() != std::ssize(values)) {
    throw ValueError(layout, " needs ", layout.size(), " values, got ", values.size());
  }
  Tensor tensor(type, std::move(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = values[i].ToBits(type);
    std::memcpy(static_cast<char*>(tensor.data_) + i * type.bytes(), &bits, type.bytes());
  }
  return tensor;
}

void Tensor::ExpectOnHost() const {
  if (on_host()) return;
  throw ValueError("cannot read ", str(), " on the host, since it is on GPU ", device_,
                   "; copy it to the host first");
}

Scalar Tensor::At(int64_t position) const {
  ExpectOnHost();
  if (position < 0 || position >= size()) {
    throw IndexError("position ", position, " is outside ", str());
  }
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(data_) + position * type_.bytes(),
              std::min<size_t>(type_.bytes(), sizeof bits));
  return Scalar::FromBits(bits, type_);
}

Tensor Tensor::Front(Type type, std::vector<int64_t> shape) const {
  Tensor front(type, std::move(shape), data_, owner_, device_);
  if (front.bytes_ > bytes_) throw InternalError(front, " does not fit in ", str());
  front.block_ = block_;
  return front;
}

Tensor Tensor::AsPairs() const {
  if (!type_.is_complex()) return *this;
  std::vector<int64_t> shape = shape_;
  shape.push_back(2);
  return Front(PartType(type_), std::move(shape));
}

Tensor Tensor::AsComplex() const {
  if (type_.is_complex()) return *this;
  return Front(common::Complex(2 * type_.bits()), {shape_.begin(), shape_.end() - 1});
}

Tensor Tensor::Clone(Stream stream) const {
  Tensor copy = On(device_, type_, shape_, stream);
  copy.CopyFrom(*this, stream);
  return copy;
}

Tensor Tensor::To(int device, Stream stream) const {
  if (device == device_) return *this;
  Tensor copy = On(device, type_, shape_, stream);
  // A stream belongs to one GPU, so between two it serves the second.
  copy.CopyFrom(device == kHost ? *this : To(kHost), stream);
  return copy;
}

void Tensor::CopyFrom(const Tensor& source, Stream stream) const {
  if (source.bytes_ != bytes_) throw ValueError("cannot copy ", source, " into ", str());
  if (bytes_ == 0) return;
  if (on_host() && source.on_host()) {
    std::memmove(data_, source.data_, bytes_);
  } else if (on_host() || source.on_host() || device_ == source.device_) {
    const cuda::Queue queue(on_host() ? source.device_ : device_, stream);
    queue.Copy(Overlaps(source) ? source.Clone(stream) : source, *this);
  } else {
    throw ValueError("cannot copy from GPU ", source.device_, " to GPU ", device_,
                     "; move the array to that device first");
  }
}

void Tensor::ShareWith(Stream stream) const {
  if (block_ == nullptr) return;
  const cuda::Queue queue(device_, stream);
  queue.WillRead(*this);
  cuda::Queue::Lend(*this, queue.id());
}

void Tensor::ShareWithAnyStream() const { cuda::Queue::Lend(*this, cuda::kAnyStream); }

bool Tensor::Overlaps(const Tensor& other) const {
  if (bytes_ == 0 || other.bytes_ == 0 || device_ != other.device_) return false;
  const auto begin = reinterpret_cast<uintptr_t>(data_);
  const auto other_begin = reinterpret_cast<uintptr_t>(other.data_);
  return begin < other_begin + other.bytes_ && other_begin < begin + bytes_;
}

}  // namespace cinn::runtime
