#include "bindings/jit/dispatcher.h"

#include <functional>

#include "bindings/gil.h"
#include "bindings/jit/overlap.h"

namespace cinn::python::jit {
namespace {

/// Whether this thread traces a jitted function. One that it calls becomes part of that trace.
thread_local bool is_tracing = false;

py::object CallPython(const py::object& function, PyObject* args, PyObject* keywords) {
  return Steal(WaitIfExiting([&] { return PyObject_Call(function.ptr(), args, keywords); }));
}

/// For each, the fields of a `cinn._jit.arguments.Input`.
py::list InputsToPython(const std::vector<Input>& inputs) {
  py::list described;
  for (const Input& input : inputs) {
    described.append(py::make_tuple(input.layout.type().str(), input.layout.array().attr("shape"),
                                    input.is_contiguous(), input.same_as, ToPython(input.strides)));
  }
  return described;
}

struct AtScopeEnd {
  std::function<void()> action;
  ~AtScopeEnd() { action(); }
};

}  // namespace

py::object Dispatcher::Call(PyObject* args, PyObject* keywords) {
  if (!is_tracing) {
    Arguments arguments(parameters_, args, keywords);
    if (const Found found = Resolve(arguments)) return found->Run(arguments);
  }
  return CallPython(function_, args, keywords);
}

py::object Dispatcher::ExecutableFor(const py::tuple& args, const py::dict& keywords,
                                     bool as_called) {
  if (is_tracing) return py::none();
  Arguments arguments(parameters_, args.ptr(), keywords.ptr());
  arguments.wants_executable = !as_called;
  const Found found = Resolve(arguments);
  return found ? found->executable() : py::none();
}

Dispatcher::Found Dispatcher::Resolve(Arguments& arguments) {
  // Only a trace tells which arguments change, and so which overlaps matter.
  Found found = FindOrSpecialize(arguments);
  while (found && JoinIdenticalViews(*found, arguments.inputs)) found = FindOrSpecialize(arguments);
  return found;
}

Dispatcher::Found Dispatcher::FindOrSpecialize(const Arguments& arguments) {
  for (;;) {
    if (Found found = cache_->Find(arguments)) return found;
    const std::pair key(getpid(), arguments.hash);
    if (const auto other = under_way_.find(key); other != under_way_.end()) {
      const std::shared_future<void> other_trace = other->second;
      RunWithoutGil([&] { other_trace.wait(); });
      continue;
    }
    std::promise<void> finished;  // Dropping it wakes those who wait.
    under_way_.emplace(key, finished.get_future());
    is_tracing = true;
    const AtScopeEnd end{[&] {
      is_tracing = false;
      under_way_.erase(key);
    }};
    return Specialize(arguments);
  }
}

Dispatcher::Found Dispatcher::Specialize(const Arguments& arguments) {
  const py::tuple request =
      py::make_tuple(TreeToPython(arguments.tree), InputsToPython(arguments.inputs),
                     arguments.on_gpu(), arguments.wants_executable);
  const py::object traced = CallPython(specialize_, request.ptr(), nullptr);
  return traced.is_none() ? nullptr : cache_->Add(arguments, Specialization(traced));
}

int Dispatcher::Traverse(visitproc visit, void* arg) const {
  Py_VISIT(function_.ptr());
  Py_VISIT(specialize_.ptr());
  Py_VISIT(bind_.ptr());
  return cache_->Traverse(visit, arg);
}

void Dispatcher::Clear() {
  function_ = py::none();
  specialize_ = py::none();
  cache_->Clear();
}

}  // namespace cinn::python::jit
