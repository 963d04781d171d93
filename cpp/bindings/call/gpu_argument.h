// What a call on a GPU takes: arrays on the device or the host, and a stream.
#pragma once

#include <optional>
#include <variant>

#include "bindings/arrays/arrays.h"
#include "bindings/arrays/dlpack.h"

namespace cinn::python {

/// A stream's handle, or an object with `__cuda_stream__` or `cuda_stream`.
runtime::Stream ReadStream(pybind11::handle object);

/// The stream of a call depends on all its arguments, so each is first looked at and then opened.
class GpuArgument {
 public:
  explicit GpuArgument(pybind11::handle object);

  int device() const { return device_; }
  /// The stream that the array's library is working on, if it tells.
  std::optional<runtime::Stream> ProducerStream();

  /// A NumPy array with its dtype, shape, strides and address. Only one on the host can be read.
  pybind11::object Layout();

  /// Makes the array ready for work on `stream`, and adds to `loans` what must outlive that work.
  void Open(runtime::Stream stream, std::vector<pybind11::object>& loans);

  // As those of ArrayArgument, once it is open.

  Tensor Read(runtime::Stream stream);
  Tensor Destination(runtime::Stream stream);
  /// It also makes the stream of the array's library wait for what was written.
  void WriteBack(const Tensor& destination, runtime::Stream stream);

 private:
  pybind11::handle object_;
  std::variant<ForeignArray, Tensor, ArrayArgument> array_;
  int device_ = runtime::kHost;
  bool is_exchanged_ = false;  // DLPack's C functions gave the array and the stream.
  bool has_asked_ = false;     // For the stream.
  std::optional<runtime::Stream> producer_stream_;
};

}  // namespace cinn::python
