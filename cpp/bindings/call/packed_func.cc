// Calls between Python and C++ through PackedFunc.
#include "bindings/call/packed_func.h"

#include <future>
#include <thread>

#include "bindings/arrays/arrays.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "bindings/program/ir.h"
#include "bindings/submodules.h"
#include "cinn/ir/build.h"

namespace cinn::python {

CINNValue Pack(py::handle object, int nesting) {
  constexpr int kMaxListNesting = 64;
  if (object.is_none()) return {};
  // An array is the usual result of a host step, and the tests for other classes are slow.
  if (py::isinstance<py::array>(object)) return ArrayArgument(object).Share();
  if (py::isinstance<CINNValue>(object)) return object.cast<CINNValue>();
  if (py::isinstance<ir::Expr>(object)) return object.cast<ir::Expr>();
  if (py::isinstance<py::str>(object)) return Argument<std::string>("string", object);
  if (IsNumber(object)) {
    Scalar number;
    Read(object, number);
    if (number.type().is_bool()) return number.as<bool>();
    if (number.type().is_float()) return number.as<double>();
    int64_t integer = 0;
    Read(object, integer);
    return integer;
  }
  if (py::isinstance<py::list>(object) || py::isinstance<py::tuple>(object)) {
    if (nesting == kMaxListNesting) {
      throw ValueError("expected lists nested at most ", kMaxListNesting, " deep");
    }
    CINNValue::List items;
    for (const py::handle item : Items(object)) items.push_back(Pack(item, nesting + 1));
    return items;
  }
  if (IsComplexNumber(object) || ArrayArgument::Accepts(object))
    return ArrayArgument(object).Share();
  throw Unexpected("a number, a string, an Expr, an array, a list of those or None", object);
}

namespace {

py::object Unpack(const CINNValue& value);

py::list UnpackAll(PackedFunc::Args values) {
  py::list list;
  for (const CINNValue& value : values) list.append(Unpack(value));
  return list;
}

py::object Unpack(const CINNValue& value) {
  return std::visit(
      []<class T>(const T& content) -> py::object {
        if constexpr (std::same_as<T, std::monostate>) {
          return py::none();
        } else if constexpr (std::same_as<T, ir::Expr>) {
          return ExprToPython(content);
        } else if constexpr (std::same_as<T, CINNValue::List>) {
          return UnpackAll(content);
        } else {
          return ToPython(content);
        }
      },
      value.content());
}

CINNValue::List PackArguments(const py::args& args) {
  CINNValue::List packed;
  for (const py::handle argument : args) {
    packed.push_back(
        Blaming(Str("PackedFunc: argument ", packed.size()), [&] { return Pack(argument); }));
  }
  return packed;
}

/// Any thread may call the result. What `callable` raises travels as py::error_already_set.
PackedFunc FromCallable(const py::object& callable) {
  return PackedFunc([shared = ShareAcrossThreads(callable)](PackedFunc::Args args) {
    if (Py_IsInitialized() == 0) throw ValueError("PackedFunc: Python has shut down");
    const WithGil held;
    const py::tuple arguments(UnpackAll(args));
    const py::object result =
        Steal(WaitIfExiting([&] { return PyObject_CallObject(shared.get(), arguments.ptr()); }));
    return Blaming("PackedFunc: result", [&] { return Pack(result); });
  });
}

py::object CallPacked(const PackedFunc& function, const py::args& args) {
  const CINNValue::List arguments = PackArguments(args);
  return Unpack(RunWithoutGil([&] { return function.Call(arguments); }));
}

/// For tests. The new thread looks the function up, calls it and drops its reference to it.
py::object CallOnNativeThread(const std::string& name, const py::args& args) {
  const CINNValue::List arguments = PackArguments(args);
  return Unpack(RunWithoutGil([&] {
    std::packaged_task task(
        [&] { return Registry::Get(name).value_or(PackedFunc()).Call(arguments); });
    std::thread(std::ref(task)).join();
    return task.get_future().get();
  }));
}

/// CINN's extension has these, so that a program can check the boundary from Python to C++.
void RegisterBoundaryChecks() {
  Registry::Register("test_add_int64", PackedFunc::Typed([](int64_t a, int64_t b) {
                       return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
                     }));
  Registry::Register("test_add_expr",
                     PackedFunc::Typed([](const ir::Expr& a, const ir::Expr& b) { return a + b; }));
  Registry::Register("test_mul_float", PackedFunc::Typed([](double a, double b) { return a * b; }));
}

}  // namespace

void BindPackedFunc(py::module_& module) {
  py::class_<CINNValue>(module, "Value")
      .def(py::init([](py::handle v) { return Blaming("CINNValue", [&] { return Pack(v); }); }),
           py::arg("v") = py::none())
      .def("defined", &CINNValue::defined)
      .def("_unbox", Unpack);

  py::class_<PackedFunc>(module, "Function")
      .def(py::init(&FromCallable))
      .def("__call__", CallPacked)
      .def("__eq__", Equals<PackedFunc>)
      .def("__hash__", &PackedFunc::hash);

  module.def("register_function", [](py::handle name, const PackedFunc& function, bool override) {
    Registry::Register(Argument<std::string>("Registry.register", name), function, override);
  });
  module.def("find_function", [](py::handle name) {
    const auto function = Registry::Get(Argument<std::string>("Registry", name));
    return function ? py::cast(*function) : py::none();
  });
  module.def("remove_function", [](py::handle name) {
    return Registry::Remove(Argument<std::string>("Registry.remove", name));
  });
  module.def("function_names", [] { return ToPython(Registry::ListNames()); });
  module.def("call_on_native_thread", CallOnNativeThread);
  RegisterBoundaryChecks();
}

}  // namespace cinn::python
