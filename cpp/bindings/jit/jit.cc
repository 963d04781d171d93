// The base class of a jitted function. Calls and attribute access go straight to its slots, since
// pybind11's dispatch would take as long as a small call.
#include "bindings/errors.h"
#include "bindings/jit/dispatcher.h"
#include "bindings/jit/effects.h"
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

/// The tracer reads from outside by the same functions as each call does.
void BindReads(py::module_& module) {
  using jit::Check;
  using jit::Fetch;
  py::enum_<Fetch>(module, "Fetch")
      .value("CONSTANT", Fetch::kConstant)
      .value("PARENT", Fetch::kParent)
      .value("ATTRIBUTE", Fetch::kAttribute)
      .value("FIELD", Fetch::kField)
      .value("MEMBER", Fetch::kMember)
      .value("ITEM", Fetch::kItem)
      .value("APPLY", Fetch::kApply);
  py::enum_<Check>(module, "Check")
      .value("ABSENT", Check::kAbsent)
      .value("PRESENT", Check::kPresent)
      .value("CLASS", Check::kClass)
      .value("IDENTITY", Check::kIdentity)
      .value("REFERENT", Check::kReferent)
      .value("VALUE", Check::kValue)
      .value("SAME_AS", Check::kSameAs)
      .value("OTHER_THAN", Check::kOtherThan)
      .value("INPUT", Check::kInput);
  module.def("fetch", [](Fetch fetch, py::handle parent, py::handle key, py::handle missing) {
    py::object found = jit::Reads::Get(fetch, parent, key);
    return found ? found : py::reinterpret_borrow<py::object>(missing);
  });
  module.def("describe_input", [](py::handle object) {
    jit::Arguments arguments;
    const int64_t kind = arguments.AddInput(object);
    return py::make_tuple(kind, jit::InputToPython(arguments.inputs[0]));
  });
}

}  // namespace

void BindJit(py::module_& module) {
  jit::InitArguments();
  py::enum_<Role>(module, "Role")
      .value("PLAIN", Role::kPlain)
      .value("STATIC", Role::kStatic)
      .value("CHANGED", Role::kChanged);
  py::enum_<Tag>(module, "Tag")
      .value("PARAMETER", Tag::kParameter)
      .value("KEYWORD", Tag::kKeyword)
      .value("TUPLE", Tag::kTuple)
      .value("LIST", Tag::kList)
      .value("DICT", Tag::kDict)
      .value("ARRAY", Tag::kArray)
      .value("SCALAR", Tag::kScalar)
      .value("NUMBER", Tag::kNumber)
      .value("THEN", Tag::kThen)
      .value("KEEP", Tag::kKeep)
      .value("CALL", Tag::kCall)
      .value("BASE", Tag::kBase)
      .value("VIEW", Tag::kView)
      .value("VALUE", Tag::kValue)
      .value("BITS", Tag::kBits)
      .value("OBJECT", Tag::kObject)
      .value("REFUSED", Tag::kRefused);
  py::class_<Dispatcher>(module, "Dispatcher", py::custom_type_setup(SetDispatcherSlots))
      .def(py::init<py::object, py::handle, py::object, py::object>())
      .def("_share_code_of", &Dispatcher::ShareCodeOf)
      .def("_executable_for", &Dispatcher::ExecutableFor);
  jit::RunningCall::RegisterFamilies();
  module.def("hold_until_call_ends", &jit::RunningCall::Hold);
  BindReads(module);
}

}  // namespace cinn::python
