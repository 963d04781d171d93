#include "bindings/call/call.h"

#include <optional>
#include <span>

#include "bindings/arrays/arrays.h"
#include "bindings/call/gpu_call.h"
#include "bindings/convert.h"
#include "bindings/errors.h"
#include "bindings/gil.h"
#include "cinn/compiler/executable.h"

namespace cinn::python {
namespace {

using runtime::Plan;

std::span<const Plan::Buffer> InputBuffers(const Plan& plan) {
  return std::span(plan.buffers).first(plan.input_count);
}

std::string InputNames(const Plan& plan) {
  return ListStr(InputBuffers(plan), &Plan::Buffer::name);
}

py::tuple InputsByName(const Plan& plan, const py::dict& feeds) {
  py::tuple inputs(plan.input_count);
  for (size_t i = 0; i < plan.input_count; ++i) {
    const py::str name(plan.buffers[i].name);
    if (!feeds.contains(name)) {
      throw ValueError("the input ", Quote(plan.buffers[i].name), " is missing: expected ",
                       InputNames(plan), ", got ", py::repr(py::list(feeds)).cast<std::string>());
    }
    inputs[i] = feeds[name];
  }
  if (feeds.size() != plan.input_count) {
    throw ValueError("expected the inputs ", InputNames(plan), " alone, got ",
                     py::repr(py::list(feeds)).cast<std::string>());
  }
  return inputs;
}

py::tuple InputsInOrder(const Plan& plan, PyObject* args) {
  const auto count = static_cast<size_t>(PyTuple_GET_SIZE(args));
  if (count == 1 && PyDict_Check(PyTuple_GET_ITEM(args, 0))) {
    return InputsByName(plan, py::reinterpret_borrow<py::dict>(PyTuple_GET_ITEM(args, 0)));
  }
  if (count != plan.input_count) {
    throw ValueError("expected ", plan.input_count, " inputs ", InputNames(plan), ", got ", count);
  }
  return py::reinterpret_borrow<py::tuple>(args);
}

/// Each is null if it is not given, or is None.
struct Keywords {
  py::handle out;
  py::handle stream;
};

Keywords ReadKeywords(PyObject* keywords) {
  Keywords known;
  if (keywords == nullptr) return known;
  const auto given = py::reinterpret_borrow<py::dict>(keywords);
  for (const auto& [name, value] : given) {
    const bool is_out = PyUnicode_CompareWithASCIIString(name.ptr(), "out") == 0;
    if (!is_out && PyUnicode_CompareWithASCIIString(name.ptr(), "stream") != 0) {
      throw TypeError(
          "expected inputs by position or in one dict, and no keyword but out and stream, got ",
          py::repr(py::list(given)).cast<std::string>());
    }
    if (!value.is_none()) (is_out ? known.out : known.stream) = value;
  }
  return known;
}

/// An array or None for each result. Empty without `out=`.
py::tuple OutArrays(const Plan& plan, PyObject* out) {
  if (out == nullptr) return py::tuple();
  if (!PyList_Check(out) && !PyTuple_Check(out)) {
    throw TypeError("out: ",
                    Unexpected("a list with an array or None for each result", out).what());
  }
  py::tuple arrays = Steal(PySequence_Tuple(out));
  if (arrays.size() != plan.output_count) {
    throw ValueError("out: expected ", plan.output_count, " arrays, got ", arrays.size());
  }
  return arrays;
}

}  // namespace

py::tuple RunOnCpu(const Plan& plan, const py::tuple& inputs, const py::tuple& out) {
  std::vector<ArrayArgument> input_arrays;
  std::vector<Tensor> input_tensors;
  input_arrays.reserve(plan.input_count);
  input_tensors.reserve(plan.input_count);
  for (size_t i = 0; i < plan.input_count; ++i) {
    BlamingBuffer(plan, i, [&] {
      input_tensors.push_back(input_arrays.emplace_back(PyTuple_GET_ITEM(inputs.ptr(), i)).Read());
    });
  }
  std::vector<std::optional<ArrayArgument>> out_arrays(out.size());
  std::vector<Tensor> destinations(out.size());
  for (size_t i = 0; i < out_arrays.size(); ++i) {
    if (out[i].is_none()) continue;
    BlamingBuffer(plan, plan.input_count + i,
                  [&] { destinations[i] = out_arrays[i].emplace(out[i]).Destination(); });
  }

  const auto run = [&] { return runtime::Run(plan, input_tensors, destinations); };
  const std::vector<Tensor> tensors = plan.has_loops ? RunInterruptibly(run) : RunWithoutGil(run);

  for (size_t i = 0; i < out_arrays.size(); ++i) {
    if (const auto& array = out_arrays[i]) array->WriteBack(tensors[i]);
  }
  py::tuple results(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    const bool is_given = i < out_arrays.size() && out_arrays[i].has_value();
    py::object result = is_given ? py::object(out[i]) : ToNumpy(tensors[i]);
    PyTuple_SET_ITEM(results.ptr(), i, result.release().ptr());
  }
  return results;
}

PyObject* CallExecutable(PyObject* self, PyObject* args, PyObject* keywords) {
  try {
    const Plan& plan = py::handle(self).cast<const Executable&>().plan();
    const Keywords known = ReadKeywords(keywords);
    const py::tuple inputs = InputsInOrder(plan, args);
    const py::tuple out = OutArrays(plan, known.out.ptr());
    if (plan.on_gpu) return RunOnGpu(plan, inputs, out, known.stream).release().ptr();
    if (known.stream) {
      throw ValueError(R"(stream: a program for the CPU takes none; compile it for "cuda")");
    }
    return RunOnCpu(plan, inputs, out).release().ptr();
  } catch (const std::exception&) {
    SetPythonError(std::current_exception());
    return nullptr;
  }
}

}  // namespace cinn::python
