#include "bindings/jit/specialization.h"

#include <algorithm>

#include "bindings/call/call.h"
#include "bindings/call/gpu_call.h"
#include "bindings/gil.h"
#include "bindings/jit/effects.h"
#include "bindings/jit/overlap.h"
#include "bindings/jit/results.h"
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
      serves_calls_(traced.attr("serves_calls").cast<bool>()),
      serves_as_executable_(traced.attr("serves_as_executable").cast<bool>()),
      caught_(traced.attr("caught")),
      can_repeat_(traced.attr("can_repeat").cast<bool>()),
      reads_(traced.attr("reads")),
      outside_(traced.attr("outside")),
      result_(TreeFromPython(traced.attr("result"))) {
  for (const py::handle effect : traced.attr("effects")) effects_.push_back(TreeFromPython(effect));
  for (const py::handle pattern : traced.attr("patterns")) {
    patterns_.push_back({Argument<std::vector<int64_t>>("shape", pattern.attr("shape")),
                         OptionalBool(pattern.attr("is_contiguous")),
                         pattern.attr("same_as").cast<size_t>(),
                         Argument<std::vector<int64_t>>("strides", pattern.attr("strides"))});
  }
  for (const py::handle input : traced.attr("written")) written_.push_back(input.cast<size_t>());
}

bool Specialization::Fits(Arguments& arguments) const {
  arguments.ForgetReads();
  return (arguments.wants_executable ? serves_as_executable_ : serves_calls_) &&
         InputsFit(arguments, 0) && reads_.Repeat(arguments) &&
         InputsFit(arguments, arguments.given_inputs) && !ReachesAWrittenInputTwice(arguments) &&
         (!on_gpu_ || *on_gpu_ == arguments.on_gpu());
}

/// A trace takes an array from outside once, however many ways lead to it.
bool Specialization::ReachesAWrittenInputTwice(const Arguments& arguments) const {
  const std::vector<Input>& inputs = arguments.inputs;
  for (const size_t changed : written_) {
    const size_t first = changed < arguments.given_inputs ? arguments.given_inputs : 0;
    for (size_t other = first; other < inputs.size(); ++other) {
      if (other != changed && inputs[other].array.is(inputs[changed].array)) return true;
    }
  }
  return false;
}

bool Specialization::InputsFit(const Arguments& arguments, size_t first) const {
  const auto size_fits = [](int64_t wanted, int64_t size) {
    return wanted == size || wanted == kAnySize;
  };
  const auto input_fits = [&](const Pattern& pattern, const Input& input) {
    return std::ranges::equal(pattern.shape, input.shape(), size_fits) &&
           pattern.same_as == input.same_as &&
           (arguments.wants_executable || StridesFit(pattern, input)) &&
           (!pattern.is_contiguous || *pattern.is_contiguous == input.is_contiguous());
  };
  for (size_t i = first; i < arguments.inputs.size(); ++i) {
    if (!input_fits(patterns_[i], arguments.inputs[i])) return false;
  }
  return true;
}

bool Specialization::StridesFit(const Pattern& pattern, const Input& input) const {
  const auto stride_fits = [](int64_t wanted, int64_t stride) {
    return wanted == stride || (wanted == kAnyStride && stride > 1) ||
           (wanted == -kAnyStride && stride < -1);
  };
  return plan_->on_gpu || std::ranges::equal(pattern.strides, input.strides, stride_fits);
}

bool Specialization::LeavesErrorToPython() const {
  py::error_already_set error;
  const py::module_ errors = py::module_::import("cinn._errors");
  const bool is_caught = error.matches(errors.attr("Error")) && error.matches(caught_);
  if (is_caught && !can_repeat_) errors.attr("explain_uncaught")(error.value());
  if (!is_caught || !can_repeat_) error.restore();
  return is_caught && can_repeat_;
}

py::object Specialization::Run(const Arguments& arguments) const {
  CheckWritable(arguments);
  const RunningCall call(effects_, arguments);
  if (!plan_->on_gpu && !arguments.on_gpu())
    return BuildResult(result_, RunOnHost(arguments), arguments);
  const py::tuple out = Destinations(arguments);
  const py::tuple inputs(arguments.inputs.size());
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    PyTuple_SET_ITEM(inputs.ptr(), i, Py_NewRef(arguments.inputs[i].array.ptr()));
  }
  return BuildResult(
      result_, plan_->on_gpu ? RunOnGpu(*plan_, inputs, out, {}) : RunOnCpu(*plan_, inputs, out),
      arguments);
}

py::tuple Specialization::RunOnHost(const Arguments& arguments) const {
  std::vector<Tensor> inputs;
  inputs.reserve(plan_->input_count);
  for (const Input& input : arguments.inputs)
    inputs.push_back(input.strides.empty() ? input.layout.Read() : input.layout.Span());
  // A dynamic array with strides passes its lengths and strides as the shape of an empty input.
  for (size_t i = 0; i < patterns_.size() && inputs.size() < plan_->input_count; ++i) {
    const auto& [shape, is_contiguous, same_as, strides] = patterns_[i];
    if (strides.empty() || std::ranges::count(shape, kAnySize) == 0) continue;
    const Input& input = arguments.inputs[i];
    std::vector<int64_t> sizes = {0};
    for (size_t d = 0; d < shape.size(); ++d) {
      sizes.push_back(shape[d] == kAnySize ? input.shape()[d] : 1);
      sizes.push_back(std::abs(strides[d]) == kAnyStride ? std::abs(input.strides[d]) : 1);
    }
    inputs.emplace_back(Bool(), std::move(sizes), nullptr);
  }

  const size_t returned = plan_->output_count - written_.size();
  std::vector<Tensor> destinations(written_.empty() ? 0 : returned);
  for (const size_t position : written_) destinations.push_back(inputs[position]);
  const auto run = [&] { return runtime::RunInPlace(*plan_, inputs, destinations); };
  const std::vector<Tensor> tensors = plan_->has_loops ? RunInterruptibly(run) : RunWithoutGil(run);
  for (const size_t position : written_) {
    const Input& input = arguments.inputs[position];
    if (input.strides.empty()) input.layout.WriteBack(inputs[position]);
  }
  py::tuple results(returned);
  for (size_t i = 0; i < returned; ++i)
    PyTuple_SET_ITEM(results.ptr(), i, ToNumpy(tensors[i]).release().ptr());
  return results;
}

void Specialization::CheckWritable(const Arguments& arguments) const {
  for (const size_t position : written_) {
    const py::array& array = arguments.inputs[position].layout.array();
    if (array.writeable() && !OverlapsItself(array)) continue;
    throw ValueError(
        "the function changes the argument ", plan_->buffers[position].name,
        array.writeable() ? ", whose elements overlap in memory" : ", which is read-only",
        ": pass a copy");
  }
}

py::tuple Specialization::Destinations(const Arguments& arguments) const {
  if (written_.empty()) return py::tuple();
  py::list out;
  while (out.size() + written_.size() < plan_->output_count) out.append(py::none());
  for (const size_t position : written_) out.append(arguments.inputs[position].array);
  return out;
}

int Specialization::Traverse(visitproc visit, void* arg) const {
  for (const Node& node : result_) Py_VISIT(node.object.ptr());
  for (const Tree& effect : effects_) {
    for (const Node& node : effect) Py_VISIT(node.object.ptr());
  }
  Py_VISIT(executable_.ptr());
  Py_VISIT(caught_.ptr());
  return reads_.Traverse(visit, arg);
}

}  // namespace cinn::python::jit
