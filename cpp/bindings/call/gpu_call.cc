#include "bindings/call/gpu_call.h"

#include "bindings/arrays/loans.h"
#include "bindings/arrays/tensor.h"
#include "bindings/call/call.h"
#include "bindings/call/gpu_argument.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "cinn/runtime/cuda/gpu_call.h"

namespace cinn::python {
namespace {

using runtime::kHost;
using runtime::Plan;
using runtime::Stream;

/// Other threads may be in another library's wait for the device, with or without the lock.
bool IsOnlyThread() {
  PyThreadState* self = PyThreadState_Get();
  return PyInterpreterState_ThreadHead(PyThreadState_GetInterpreter(self)) == self &&
         PyThreadState_Next(self) == nullptr;
}

class GpuCall {
 public:
  GpuCall(const Plan& plan, const py::tuple& inputs, const py::tuple& out, py::handle stream)
      : plan_(plan), out_(out) {
    arguments_.reserve(inputs.size() + out.size());
    for (const py::handle input : inputs) Add(arguments_.size(), input);
    for (size_t i = 0; i < out.size(); ++i) {
      if (!out[i].is_none()) Add(plan.input_count + i, out[i]);
    }
    stream_ = stream ? Blaming("stream", [&] { return ReadStream(stream); }) : ProducerStream();
  }

  py::tuple Run(bool reports_late) {
    py::tuple results;
    try {
      results = Start({.reports_late = reports_late, .is_only_thread = IsOnlyThread()});
    } catch (const std::exception&) {
      KeepLoans(std::move(loans_), device_, stream_);  // Some of the work may be under way.
      throw;
    }
    KeepLoans(std::move(loans_), device_, stream_);
    return results;
  }

 private:
  struct Entry {
    size_t buffer;
    GpuArgument array;
  };

  void Add(size_t buffer, py::handle object) {
    BlamingBuffer(plan_, buffer, [&] {
      const int device = arguments_.emplace_back(buffer, GpuArgument(object)).array.device();
      if (device == kHost || device == device_) return;
      if (device_ != kHost) {
        throw ValueError("it is on GPU ", device, ", and an earlier argument is on GPU ", device_,
                         ": move all the arrays to one device");
      }
      device_ = device;
    });
  }

  /// Those of `out_` come first, which spares their library a wait for the results.
  Stream ProducerStream() {
    const std::span all(arguments_);
    for (const auto group : {all.subspan(plan_.input_count), all.first(plan_.input_count)}) {
      for (Entry& argument : group) {
        if (const std::optional<Stream> stream = argument.array.ProducerStream()) return *stream;
      }
    }
    return nullptr;
  }

  py::tuple Start(runtime::cuda::CallOptions options) {
    std::vector<Tensor> inputs(plan_.input_count);
    std::vector<Tensor> destinations(out_.size());
    for (Entry& argument : arguments_) {
      BlamingBuffer(plan_, argument.buffer, [&] {
        argument.array.Open(stream_, loans_);
        if (argument.buffer < inputs.size()) {
          inputs[argument.buffer] = argument.array.Read(stream_);
        } else {
          destinations[argument.buffer - inputs.size()] = argument.array.Destination(stream_);
        }
      });
    }
    const auto run = [&] {
      runtime::Frame frame(plan_, inputs, destinations);
      return runtime::cuda::RunOnGpu(frame, stream_, options);
    };
    std::vector<Tensor> tensors = plan_.has_loops ? RunInterruptibly(run) : RunWithoutGil(run);
    for (Entry& given : std::span(arguments_).subspan(inputs.size())) {
      given.array.WriteBack(tensors[given.buffer - inputs.size()], stream_);
    }
    py::tuple results(tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      const bool is_given = i < destinations.size() && destinations[i].defined();
      py::object result = is_given ? py::object(out_[i]) : WrapTensor(std::move(tensors[i]));
      PyTuple_SET_ITEM(results.ptr(), i, result.release().ptr());
    }
    return results;
  }

  const Plan& plan_;
  const py::tuple& out_;
  std::vector<Entry> arguments_;  // The inputs, then the arrays in `out_`.
  std::vector<py::object> loans_;
  int device_ = kHost;
  Stream stream_ = nullptr;
};

}  // namespace

py::tuple RunOnGpu(const Plan& plan, const py::tuple& inputs, const py::tuple& out,
                   py::handle stream, bool reports_late) {
  ReturnLoans();
  return GpuCall(plan, inputs, out, stream).Run(reports_late);
}

py::object HostCopy(py::handle array) {
  GpuArgument argument(array);
  Stream stream = argument.ProducerStream().value_or(nullptr);
  std::vector<py::object> loans;  // A copy to the host is waited for.
  argument.Open(stream, loans);
  const Tensor tensor = argument.Read(stream);
  Tensor copy =
      RunWithoutGil([&] { return tensor.on_host() ? tensor.Clone() : tensor.To(kHost, stream); });
  ReturnAllDoneLoans();
  return ToNumpy(copy);
}

}  // namespace cinn::python
