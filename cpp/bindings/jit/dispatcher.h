// The native part of a jitted function. A call that has been traced before runs no Python code.
#pragma once

#include <unistd.h>

#include <future>
#include <map>
#include <memory>
#include <utility>

#include "bindings/jit/cache.h"

namespace cinn::python::jit {

class Dispatcher {
 public:
  /// `specialize(tree, inputs, on_gpu, wants_executable)` traces and compiles `function`. It gives
  /// None if the call is part of another trace. `bind(dispatcher, instance)` makes a method.
  Dispatcher(py::object function, Parameters parameters, py::object specialize, py::object bind)
      : function_(std::move(function)),
        parameters_(std::move(parameters)),
        specialize_(std::move(specialize)),
        bind_(std::move(bind)) {}

  py::object Call(PyObject* args, PyObject* keywords);
  /// None if the call is part of another trace. With `as_called` it is the one that a call runs,
  /// which may take its arguments in another form than users can give.
  py::object ExecutableFor(const py::tuple& args, const py::dict& keywords, bool as_called);
  py::object Bind(py::handle self, py::handle instance) const { return bind_(self, instance); }

  /// For the garbage collector, as `tp_traverse` and `tp_clear`.
  int Traverse(visitproc visit, void* arg) const;
  void Clear();

 private:
  using Found = std::shared_ptr<const Specialization>;  // Null for a part of another trace.

  Found Resolve(Arguments& arguments);
  Found FindOrSpecialize(const Arguments& arguments);
  Found Specialize(const Arguments& arguments);

  py::object function_;
  Parameters parameters_;
  py::object specialize_;
  py::object bind_;
  std::shared_ptr<Cache> cache_ = std::make_shared<Cache>();
  /// The traces under way, by the hash of their arguments. A forked child waits for none of its
  /// parent's.
  std::map<std::pair<pid_t, size_t>, std::shared_future<void>> under_way_;
};

}  // namespace cinn::python::jit
