#include "bindings/jit/dispatcher.h"

#include <functional>

#include "bindings/errors.h"
#include "bindings/gil.h"
#include "bindings/jit/overlap.h"

namespace cinn::python::jit {
namespace {

/// Whether this thread traces a jitted function. One that it calls becomes part of that trace.
thread_local bool is_tracing = false;

py::object CallPython(const py::object& function, PyObject* args, PyObject* keywords) {
  return Steal(WaitIfExiting([&] { return PyObject_Call(function.ptr(), args, keywords); }));
}

/// `parameters` is a `cinn._jit.parameters.Parameters`.
std::shared_ptr<const Parameters> ParametersFrom(py::handle parameters) {
  Parameters native{.positional_count = parameters.attr("positional_count").cast<size_t>(),
                    .positions = parameters.attr("positions"),
                    .var_positional = parameters.attr("var_positional_role").cast<Role>(),
                    .var_keyword = parameters.attr("var_keyword_role").cast<Role>(),
                    .runs_plainly = parameters.attr("runs_plainly").cast<bool>()};
  for (const py::handle role : parameters.attr("roles")) native.roles.push_back(role.cast<Role>());
  return std::make_shared<const Parameters>(std::move(native));
}

/// Whether `np.errstate` or `np.seterr` has asked for an exception, which no kernel raises.
bool NumpyRaises() {
  // NumPy keeps its settings in a context variable, as an object that never changes. These
  // references are never dropped.
  static const py::handle kSettings =
      py::object(py::module_::import("numpy._core.umath").attr("_extobj_contextvar")).release();
  static py::handle last_seen;
  static bool raises = false;
  PyObject* current = nullptr;
  if (PyContextVar_Get(kSettings.ptr(), nullptr, &current) != 0) throw py::error_already_set();
  auto settings = py::reinterpret_steal<py::object>(current);
  if (!settings.is(last_seen)) {
    raises =
        py::list(py::module_::import("numpy").attr("geterr")().attr("values")()).contains("raise");
    std::exchange(last_seen, settings.release()).dec_ref();
  }
  return raises;
}

struct AtScopeEnd {
  std::function<void()> action;
  ~AtScopeEnd() { action(); }
};

}  // namespace

py::tuple InputToPython(const Input& input) {
  return py::make_tuple(input.layout.type().str(), input.layout.array().attr("shape"),
                        input.is_contiguous(), input.same_as, ToPython(input.strides),
                        input.device != runtime::kHost);
}

Dispatcher::Dispatcher(py::object function, py::handle parameters, py::object specialize,
                       py::object bind)
    : function_(std::move(function)),
      declared_(ParametersFrom(parameters)),
      specialize_(std::move(specialize)),
      bind_(std::move(bind)) {
  shared_->parameters = declared_;
  NumpyRaises();  // Its first call imports, which must not happen while threads wait for that call.
}

py::object Dispatcher::Call(PyObject* args, PyObject* keywords) {
  if (!is_tracing && (!NumpyRaises() || !declared_->runs_plainly ||
                      Arguments(function_, *declared_, args, keywords).on_gpu())) {
    std::optional<Arguments> arguments;
    const Found found = Resolve(args, keywords, /*wants_executable=*/false, arguments);
    try {
      if (found && arguments) return found->Run(*arguments);
    } catch (const std::exception&) {
      if (!found->has_handlers()) throw;
      SetPythonError(std::current_exception());
      if (!found->LeavesErrorToPython()) throw py::error_already_set();
    }
  }
  return CallPython(function_, args, keywords);
}

py::object Dispatcher::ExecutableFor(const py::tuple& args, const py::dict& keywords,
                                     bool as_called) {
  std::optional<Arguments> arguments;
  const Found found =
      is_tracing ? nullptr : Resolve(args.ptr(), keywords.ptr(), !as_called, arguments);
  if (!found) return py::none();
  return py::make_tuple(found->executable(), found->outside());
}

Dispatcher::Found Dispatcher::Resolve(PyObject* args, PyObject* keywords, bool wants_executable,
                                      std::optional<Arguments>& arguments) {
  for (;;) {
    const auto parameters = wants_executable ? declared_ : shared_->parameters;
    Arguments& flat = arguments.emplace(function_, *parameters, args, keywords);
    flat.wants_executable = wants_executable;
    // Only a trace tells which arguments change, and so which overlaps matter.
    std::optional<Found> found = FindOrSpecialize(flat);
    while (found && *found && JoinIdenticalViews(**found, flat)) found = FindOrSpecialize(flat);
    if (found) return *found;
  }
}

std::optional<Dispatcher::Found> Dispatcher::FindOrSpecialize(Arguments& arguments) {
  // Another thread may change what the trace has read, but hardly time after time.
  constexpr int kMostTraces = 8;
  for (int traces = 0; traces < kMostTraces;) {
    if (Found found = shared_->cache.Find(arguments)) return found;
    const std::pair key(getpid(), arguments.hash);
    if (const auto other = shared_->under_way.find(key); other != shared_->under_way.end()) {
      const std::shared_future<void> other_trace = other->second;
      RunWithoutGil([&] { other_trace.wait(); });
      continue;
    }
    std::promise<void> finished;  // Dropping it wakes those who wait.
    shared_->under_way.emplace(key, finished.get_future());
    is_tracing = true;
    const AtScopeEnd end{[&] {
      is_tracing = false;
      shared_->under_way.erase(key);
    }};
    std::optional<Found> found = Specialize(arguments);
    if (!found || !*found || (*found)->Fits(arguments)) return found;
    ++traces;
  }
  throw ValueError("what the function reads from outside changes each time that it is read");
}

std::optional<Dispatcher::Found> Dispatcher::Specialize(Arguments& arguments) {
  arguments.ForgetReads();
  py::list objects;
  py::list inputs;
  for (const py::object& object : arguments.objects) objects.append(object);
  for (const Input& input : arguments.inputs) inputs.append(InputToPython(input));
  const py::tuple request =
      py::make_tuple(TreeToPython(arguments.tree), objects, inputs, arguments.wants_executable);
  const py::object traced = CallPython(specialize_, request.ptr(), nullptr);
  if (traced.is_none()) return nullptr;
  if (!py::hasattr(traced, "roles")) return shared_->cache.Add(arguments, Specialization(traced));
  shared_->parameters = ParametersFrom(traced);
  return {};
}

int Dispatcher::Traverse(visitproc visit, void* arg) const {
  Py_VISIT(function_.ptr());
  Py_VISIT(specialize_.ptr());
  Py_VISIT(bind_.ptr());
  // The collector must see each reference once, so it sees none of those that several share.
  return shared_.use_count() == 1 ? shared_->cache.Traverse(visit, arg) : 0;
}

void Dispatcher::Clear() {
  function_ = py::none();
  specialize_ = py::none();
  if (shared_.use_count() == 1) shared_->cache.Clear();
}

}  // namespace cinn::python::jit
