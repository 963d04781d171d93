// What ONNX sessions need: memory by its address, calls that can be stopped, and result shapes.
#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "bindings/arrays/arrays.h"
#include "bindings/arrays/tensor.h"
#include "bindings/call/gpu_argument.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "bindings/submodules.h"
#include "cinn/compiler/executable.h"
#include "cinn/ir/symbol.h"
#include "cinn/runtime/cuda/queue.h"

namespace cinn::python {
namespace {

/// A NumPy array on the host, and else a Tensor. It keeps `owner` alive, which may be None.
py::object ArrayAtAddress(py::handle address, py::handle dtype, py::handle shape, int device,
                          const py::object& owner) {
  const auto number = Argument<int64_t>("buffer_ptr", address);
  Tensor view(Argument<Type>("element_type", dtype), Argument<graph::Ints>("shape", shape),
              std::bit_cast<void*>(number), owner.is_none() ? nullptr : ShareAcrossThreads(owner),
              device);
  if (number <= 0 && view.bytes() != 0)
    throw ValueError("buffer_ptr: expected the address of ", view, ", got ", number);
  return view.on_host() ? ToNumpy(view) : WrapTensor(std::move(view));
}

/// The dtype, shape, address and device of an array, and whether it is contiguous.
py::tuple DescribeArray(py::handle array) {
  GpuArgument argument(array);
  const py::array layout = argument.Layout();
  return py::make_tuple(layout.dtype(), layout.attr("shape"),
                        std::bit_cast<uintptr_t>(layout.data()), argument.device(),
                        (layout.flags() & py::array::c_style) != 0);
}

void AwaitDefaultStream(int device) {
  RunWithoutGil([&] { runtime::cuda::Queue(device, nullptr).Synchronize(); });
}

/// Calls `work`. Its compiles and runs call `check` now and then, and end with what that raises.
py::object CallWatched(py::handle check, py::handle work) {
  thread_local PyObject* innermost = nullptr;
  const auto restore = [](PyObject* outer) { innermost = outer; };
  const std::unique_ptr<PyObject, decltype(restore)> outer(std::exchange(innermost, check.ptr()));
  const Interruptible watched([] {
    const WithGil held;
    WaitIfExiting([] { return py::handle(innermost)(); });
  });
  return work();
}

/// Whether `symbol` cannot be 1 while the others are not. A model may broadcast it then, and other
/// code serves that call.
bool IsTiedToOthers(const ir::Expr& symbol, const runtime::Requirement& requirement) {
  constexpr int64_t kOtherLength = 64;
  const std::vector<ir::Expr> mentioned = SymbolsOf(requirement.non_negative);
  if (mentioned.size() < 2 || std::ranges::count(mentioned, symbol) == 0) return false;
  ir::ExprMap values;
  for (const ir::Expr& each : mentioned)
    values.emplace(each, Dim(each == symbol ? 1 : kOtherLength).expr());
  const Dim surplus = Substitute(requirement.non_negative, values);
  return !surplus.is_constant() || surplus.constant() < 0;
}

py::object LengthOfResult(const runtime::Plan& plan, const Dim& length) {
  if (length.is_constant()) return ToPython(length);
  const auto ties = [&](const auto& needed) { return IsTiedToOthers(length.expr(), needed); };
  if (std::ranges::any_of(plan.requirements, ties)) return py::none();
  return py::str(SpellingOf(length));
}

/// The dtype and shape of each. A length is an integer, the text of a formula, or None.
py::list DescribeResults(const Executable& executable) {
  const runtime::Plan& plan = executable.plan();
  py::list results;
  for (const auto& buffer : std::span(plan.buffers).subspan(plan.input_count, plan.output_count)) {
    py::list shape;
    for (const Dim& length : buffer.shape) shape.append(LengthOfResult(plan, length));
    results.append(py::make_tuple(buffer.type.str(), shape));
  }
  return results;
}

}  // namespace

void BindSession(py::module_& module) {
  module.def("array_at", ArrayAtAddress);
  module.def("describe_array", DescribeArray);
  module.def("await_default_stream", AwaitDefaultStream);
  module.def("call_watched", CallWatched);
  module.def("describe_results", DescribeResults);
}

}  // namespace cinn::python
