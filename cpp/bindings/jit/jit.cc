// The base class of a jitted function. Calls and attribute access go straight to its slots, since
// pybind11's dispatch would take as long as a small call.
#include "bindings/errors.h"
#include "bindings/jit/dispatcher.h"
#include "bindings/submodules.h"

namespace cinn::python {
namespace {

using jit::Dispatcher;
using jit::Role;
using jit::Tag;

/// Null before `__init__`. The garbage collector may come even before pybind11 has laid it out.
Dispatcher* FindDispatcher(PyObject* self) {
  const auto* instance = reinterpret_cast<py::detail::instance*>(self);
  if (!instance->simple_layout || !instance->simple_holder_constructed) return nullptr;
  return static_cast<Dispatcher*>(instance->simple_value_holder[0]);
}

template <class Action>
PyObject* AsSlot(PyObject* self, Action action) {
  try {
    Dispatcher* dispatcher = FindDispatcher(self);
    if (dispatcher == nullptr) throw TypeError("expected a function that cinn.jit made");
    return action(*dispatcher).release().ptr();
  } catch (const std::exception&) {
    SetPythonError(std::current_exception());
    return nullptr;
  }
}

void SetDispatcherSlots(PyHeapTypeObject* heap_type) {
  PyTypeObject& type = heap_type->ht_type;
  type.tp_call = [](PyObject* self, PyObject* args, PyObject* keywords) {
    return AsSlot(self, [&](Dispatcher& dispatcher) { return dispatcher.Call(args, keywords); });
  };
  type.tp_descr_get = [](PyObject* self, PyObject* instance, PyObject* /*owner*/) {
    if (instance == nullptr || instance == Py_None) return Py_NewRef(self);
    return AsSlot(self, [&](Dispatcher& dispatcher) { return dispatcher.Bind(self, instance); });
  };
  type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    const Dispatcher* dispatcher = FindDispatcher(self);
    return dispatcher != nullptr ? dispatcher->Traverse(visit, arg) : 0;
  };
  type.tp_clear = [](PyObject* self) {
    if (Dispatcher* dispatcher = FindDispatcher(self)) dispatcher->Clear();
    return 0;
  };
}

/// `parameters` is a `cinn._jit.parameters.Parameters`.
Dispatcher MakeDispatcher(py::object function, py::handle parameters, py::object specialize,
                          py::object bind) {
  jit::Parameters native{.positional_count = parameters.attr("positional_count").cast<size_t>(),
                         .positions = parameters.attr("positions"),
                         .var_positional = parameters.attr("var_positional_role").cast<Role>(),
                         .var_keyword = parameters.attr("var_keyword_role").cast<Role>()};
  for (const py::handle role : parameters.attr("roles")) native.roles.push_back(role.cast<Role>());
  return {std::move(function), std::move(native), std::move(specialize), std::move(bind)};
}

}  // namespace

void BindJit(py::module_& module) {
  jit::InitArguments();
  py::enum_<Role>(module, "Role")
      .value("PLAIN", Role::kPlain)
      .value("STATIC", Role::kStatic)
      .value("SELF", Role::kSelf);
  py::enum_<Tag>(module, "Tag")
      .value("PARAMETER", Tag::kParameter)
      .value("KEYWORD", Tag::kKeyword)
      .value("TUPLE", Tag::kTuple)
      .value("LIST", Tag::kList)
      .value("DICT", Tag::kDict)
      .value("ARRAY", Tag::kArray)
      .value("SCALAR", Tag::kScalar)
      .value("NUMBER", Tag::kNumber)
      .value("SHARED", Tag::kShared)
      .value("BASE", Tag::kBase)
      .value("VIEW", Tag::kView)
      .value("VALUE", Tag::kValue)
      .value("BITS", Tag::kBits)
      .value("IDENTITY", Tag::kIdentity)
      .value("REFUSED", Tag::kRefused);
  py::class_<Dispatcher>(module, "Dispatcher", py::custom_type_setup(SetDispatcherSlots))
      .def(py::init(&MakeDispatcher))
      .def("_executable_for", &Dispatcher::ExecutableFor);
}

}  // namespace cinn::python
