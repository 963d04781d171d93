#include "bindings/call/gpu_argument.h"

#include <bit>
#include <utility>

#include "bindings/arrays/tensor.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "cinn/backend/cuda/emit/strided_copy.h"
#include "cinn/runtime/cuda/queue.h"

namespace cinn::python {
namespace {

using runtime::Stream;
using runtime::cuda::ContextScope;
using runtime::cuda::Device;
using runtime::cuda::Queue;

backend::cuda::StridedArray AsStrided(const ForeignArray& array) {
  return {array.type, array.shape, array.byte_strides, array.data, array.device};
}

Tensor DenseView(ForeignArray& array) {
  return {array.type, std::move(array.shape), array.data, nullptr, array.device};
}

py::object StreamHandle(py::handle object) {
  if (py::hasattr(object, "__cuda_stream__")) {
    const py::tuple answer = Items(object.attr("__cuda_stream__")());
    if (answer.size() != 2 || !py::int_(0).equal(answer[0])) {
      throw ValueError("expected (0, handle) from __cuda_stream__, got ",
                       py::repr(answer).cast<std::string>());
    }
    return answer[1];
  }
  return py::getattr(object, "cuda_stream", object);
}

/// CuPy lacks DLPack's C functions, and tells its stream only here.
std::optional<Stream> StreamOfInterface(py::handle array) {
  const py::object interface = py::getattr(array, "__cuda_array_interface__", py::none());
  if (!py::isinstance<py::dict>(interface)) return {};
  const py::object stream = interface.attr("get")("stream");
  if (stream.is_none()) return {};
  return Blaming("__cuda_array_interface__", [&] { return ReadStream(stream); });
}

bool AreOne(Stream a, Stream b) { return StreamNumber(a) == StreamNumber(b); }

/// Calls `order(call, library)` with a Queue for each stream, unless the call is captured and the
/// library's work is not. The call then runs whenever its graph is launched.
template <class Order>
void OrderStreams(int device, Stream call_stream, Stream library_stream, Order order) {
  const Queue call(device, call_stream);
  const Queue library(device, library_stream);
  if (!call.capturing() || library.capturing()) order(call, library);
}

}  // namespace

Stream ReadStream(py::handle object) {
  const py::object handle = StreamHandle(object);
  if (PyIndex_Check(handle.ptr()) == 0 || PyBool_Check(handle.ptr())) {
    throw Unexpected("a handle, or an object with __cuda_stream__ or cuda_stream", object);
  }
  int64_t number = 0;
  Read(handle, number);
  if (number < 0) throw ValueError("expected a handle of 0 or more, got ", number);
  return std::bit_cast<Stream>(number);
}

GpuArgument::GpuArgument(py::handle object) : object_(object) {
  if (const Tensor* own = FindTensor(object); own != nullptr && own->defined()) {
    device_ = own->device();
    array_ = *own;
    return;
  }
  PassingOnRefusal(object, [&] {
    if (std::optional<ExchangedArray> exchanged = ExchangeDlpack(object)) {
      device_ = exchanged->array.device;
      is_exchanged_ = has_asked_ = true;
      producer_stream_ = exchanged->stream;
      array_ = std::move(exchanged->array);
    } else if (!py::isinstance<py::array>(object)) {
      device_ = DlpackDevice(object);
    }
  });
  if (device_ == runtime::kHost) array_.emplace<ArrayArgument>(object);
}

std::optional<Stream> GpuArgument::ProducerStream() {
  if (std::holds_alternative<ForeignArray>(array_) && !std::exchange(has_asked_, true)) {
    const ContextScope scope(Device::Get(device_));  // A library's stream is the current device's.
    producer_stream_ = StreamOfInterface(object_);
  }
  return producer_stream_;
}

py::object GpuArgument::Layout() {
  if (const auto* own = std::get_if<Tensor>(&array_)) return ToNumpy(*own);
  if (const auto* host = std::get_if<ArrayArgument>(&array_)) return host->array();
  std::vector<py::object> loans;  // No work is queued.
  Open(ProducerStream().value_or(nullptr), loans);
  return ToNumpy(std::get<ForeignArray>(array_));
}

void GpuArgument::Open(Stream stream, std::vector<py::object>& loans) {
  auto* foreign = std::get_if<ForeignArray>(&array_);
  if (foreign == nullptr) return;
  if (const std::optional<Stream> own = is_exchanged_ ? producer_stream_ : std::nullopt) {
    // On the producer's own stream, our work is in order with its writes and its reuse of memory.
    if (AreOne(*own, stream)) return;
    // PyTorch's `__dlpack__` would do this too, but it refuses the thread's own stream.
    OrderStreams(device_, stream, *own,
                 [](const Queue& call, const Queue& library) { call.Follow(library.stream()); });
  } else {
    // PyTorch refuses a tensor on another device than the current one, and a default stream's
    // number names that of the current device.
    const ContextScope scope(Device::Get(device_));
    *foreign = PassingOnRefusal(object_, [&] { return ImportDlpack(object_, stream); });
    if (foreign->device != device_) {
      throw ValueError("__dlpack__ gave an array that is not on GPU ", device_, " as announced");
    }
  }
  loans.push_back(foreign->owner);
}

Tensor GpuArgument::Read(Stream stream) {
  if (auto* own = std::get_if<Tensor>(&array_)) return std::move(*own);
  if (const auto* host = std::get_if<ArrayArgument>(&array_)) return host->Read();
  auto& foreign = std::get<ForeignArray>(array_);
  if (foreign.byte_strides.empty()) return DenseView(foreign);
  return RunWithoutGil([&] { return DenseCopy(AsStrided(foreign), stream); });
}

Tensor GpuArgument::Destination(Stream stream) {
  if (auto* own = std::get_if<Tensor>(&array_)) return std::move(*own);
  if (const auto* host = std::get_if<ArrayArgument>(&array_)) return host->Destination();
  auto& foreign = std::get<ForeignArray>(array_);
  ExpectWritable(foreign.writable);
  if (foreign.byte_strides.empty()) return DenseView(foreign);
  return Tensor::On(device_, foreign.type, foreign.shape, stream);
}

void GpuArgument::WriteBack(const Tensor& destination, Stream stream) {
  if (const auto* host = std::get_if<ArrayArgument>(&array_)) host->WriteBack(destination);
  const auto* foreign = std::get_if<ForeignArray>(&array_);
  if (foreign == nullptr) return;
  if (!foreign->byte_strides.empty()) {
    RunWithoutGil([&] { CopyToStrided(destination, AsStrided(*foreign), stream); });
  }
  if (const std::optional<Stream> own = ProducerStream(); own && !AreOne(*own, stream)) {
    OrderStreams(device_, stream, *own,
                 [](const Queue& call, const Queue& library) { library.Follow(call.stream()); });
  }
}

}  // namespace cinn::python
