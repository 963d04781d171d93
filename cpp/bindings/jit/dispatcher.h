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
  /// `specialize(tree, objects, inputs, wants_executable)` traces and compiles `function`.
  /// It gives None if the call is part of another trace, and new parameters if the call must be
  /// flattened by those. `bind(dispatcher, instance)` makes a method.
  Dispatcher(py::object function, py::handle parameters, py::object specialize, py::object bind);

  /// From now on, the two share their code. Each still reads from its own function.
  void ShareCodeOf(const Dispatcher& other) {
    shared_ = other.shared_;
    specialize_ = other.specialize_;
  }

  py::object Call(PyObject* args, PyObject* keywords);
  /// The executable and the lines on what it reads from outside, or None if the call is part of
  /// another trace. With `as_called` it is the one that a call runs, which may take its arguments
  /// in another form than users can give.
  py::object ExecutableFor(const py::tuple& args, const py::dict& keywords, bool as_called);
  py::object Bind(py::handle self, py::handle instance) const { return bind_(self, instance); }

  /// For the garbage collector, as `tp_traverse` and `tp_clear`.
  int Traverse(visitproc visit, void* arg) const;
  void Clear();

 private:
  using Found = std::shared_ptr<const Specialization>;  // Null for a part of another trace.

  struct Shared {
    Cache cache;
    /// Those by which calls are flattened. They differ from the declared ones in `Role::kChanged`.
    std::shared_ptr<const Parameters> parameters;
    /// The traces under way, by the hash of their arguments. A forked child waits for none of its
    /// parent's.
    std::map<std::pair<pid_t, size_t>, std::shared_future<void>> under_way;
  };

  Found Resolve(PyObject* args, PyObject* keywords, bool wants_executable,
                std::optional<Arguments>& arguments);
  /// Nothing if the parameters have changed.
  std::optional<Found> FindOrSpecialize(Arguments& arguments);
  std::optional<Found> Specialize(Arguments& arguments);

  py::object function_;
  std::shared_ptr<const Parameters> declared_;
  py::object specialize_;
  py::object bind_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

/// The fields of a `cinn._jit.inputs.Input`.
py::tuple InputToPython(const Input& input);

}  // namespace cinn::python::jit
