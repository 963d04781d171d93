#include "bindings/jit/specialization.h"

#include <algorithm>

#include "bindings/call.h"
#include "bindings/gpu_call.h"
#include "cinn/compiler/executable.h"

namespace cinn::python::jit {
namespace {

std::optional<bool> OptionalBool(const py::object& value) {
  return value.is_none() ? std::nullopt : std::optional(value.cast<bool>());
}

}  // namespace

Specialization::Specialization(py::handle traced)
    : executable_(traced.attr("executable")),
      plan_(&executable_.cast<const Executable&>().plan()),
      on_gpu_(OptionalBool(traced.attr("on_gpu"))),
      result_(TreeFromPython(traced.attr("result"))) {
  for (const py::handle pattern : traced.attr("patterns")) {
    patterns_.push_back({Argument<std::vector<int64_t>>("shape", pattern.attr("shape")),
                         OptionalBool(pattern.attr("is_contiguous")),
                         pattern.attr("same_as").cast<size_t>()});
  }
  for (const py::handle input : traced.attr("written")) written_.push_back(input.cast<size_t>());
}

bool Specialization::Fits(const Arguments& arguments) const {
  const auto size_fits = [](int64_t wanted, int64_t size) {
    return wanted == size || wanted == kAnySize;
  };
  const auto input_fits = [&](const Pattern& pattern, const Input& input) {
    return std::ranges::equal(pattern.shape, input.shape(), size_fits) &&
           pattern.same_as == input.same_as &&
           (!pattern.is_contiguous || *pattern.is_contiguous == input.is_contiguous());
  };
  return std::ranges::equal(patterns_, arguments.inputs, input_fits) &&
         (!on_gpu_ || *on_gpu_ == arguments.on_gpu());
}

py::object Specialization::Run(const Arguments& arguments) const {
  const py::tuple out = Destinations(arguments);
  if (!plan_->on_gpu && !arguments.on_gpu()) {
    std::vector<Tensor> tensors;
    tensors.reserve(arguments.inputs.size());
    for (const Input& input : arguments.inputs) tensors.push_back(input.layout.Read());
    return BuildResult(result_, RunOnCpu(*plan_, tensors, out));
  }
  const py::tuple inputs(arguments.inputs.size());
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    PyTuple_SET_ITEM(inputs.ptr(), i, Py_NewRef(arguments.inputs[i].array.ptr()));
  }
  return BuildResult(
      result_, plan_->on_gpu ? RunOnGpu(*plan_, inputs, out, {}) : RunOnCpu(*plan_, inputs, out));
}

py::tuple Specialization::Destinations(const Arguments& arguments) const {
  if (written_.empty()) return py::tuple();
  py::list out;
  while (out.size() + written_.size() < plan_->output_count) out.append(py::none());
  for (const size_t position : written_) {
    if (!arguments.inputs[position].layout.array().writeable()) {
      throw ValueError("the function changes the argument ", plan_->buffers[position].name,
                       ", which is read-only: pass a copy");
    }
    out.append(arguments.inputs[position].array);
  }
  return out;
}

int Specialization::Traverse(visitproc visit, void* arg) const {
  for (const Node& node : result_) Py_VISIT(node.object.ptr());
  Py_VISIT(executable_.ptr());
  return 0;
}

}  // namespace cinn::python::jit
