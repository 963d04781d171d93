#include "bindings/jit/arguments.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "bindings/call/gpu_argument.h"
#include "cinn/common/limits.h"

namespace cinn::python::jit {
namespace {

// These references are never dropped.
PyTypeObject* memmap_class;
PyTypeObject* enum_class;
PyObject* fields_name;
PyObject* dlpack_name;

py::object Borrow(py::handle object) { return py::reinterpret_borrow<py::object>(object); }

/// Here and below, only the real class counts: a traced array claims to be an ndarray.
bool ClassHas(PyObject* object, PyObject* name) {
  return _PyType_Lookup(Py_TYPE(object), name) != nullptr;
}

bool IsTuple(PyObject* object) {
  return PyTuple_CheckExact(object) || (PyTuple_Check(object) && ClassHas(object, fields_name));
}

/// An enum's member is the only one of its value, and hashing it would run Python code.
bool CountsByIdentity(PyObject* object) {
  return Py_TYPE(object)->tp_hash == PyBaseObject_Type.tp_hash ||
         PyObject_TypeCheck(object, enum_class) != 0;
}

int64_t BitsOf(PyObject* number) {
  if (PyFloat_Check(number)) return std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(number));
  const ArrayArgument scalar(ArrayOfNumber(number));
  int64_t bits = 0;
  std::memcpy(&bits, scalar.array().data(), scalar.type().bytes());
  return bits;
}

/// Python hashes a slice only from 3.12 on.
py::object Hashable(py::handle value) {
  if (!PySlice_Check(value.ptr())) return Borrow(value);
  return py::make_tuple(value.attr("start"), value.attr("stop"), value.attr("step"));
}

/// A list that holds itself raises RecursionError.
struct Nesting {
  Nesting() {
    if (Py_EnterRecursiveCall(" in an argument") != 0) throw py::error_already_set();
  }
  ~Nesting() { Py_LeaveRecursiveCall(); }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
};

class Flattener {
 public:
  explicit Flattener(Arguments& arguments) : tree_(arguments.tree), inputs_(arguments.inputs) {}

  void Add(PyObject* object, Role role) {
    // A leaf can run Python code, which could change a list or a dict. So they are copied.
    if (IsTuple(object)) {
      AddItems({Tag::kTuple, PyTuple_GET_SIZE(object), Borrow(py::type::handle_of(object))}, object,
               role);
    } else if (PyList_CheckExact(object)) {
      const py::object items = Steal(PyList_AsTuple(object));
      AddItems({Tag::kList, PyTuple_GET_SIZE(items.ptr())}, items.ptr(), role);
    } else if (PyDict_CheckExact(object) || PyODict_CheckExact(object)) {
      AddEntries(py::type::handle_of(object), Steal(PyDict_Copy(object)), role);
    } else {
      try {
        AddLeaf(object, role);
      } catch (const Error& error) {
        // Python raises it, since it knows the path to the leaf.
        tree_.push_back({Tag::kRefused, 0, py::make_tuple(Borrow(object), error.what())});
      }
    }
  }

 private:
  static Role RoleOfItems(Role role) { return role == Role::kSelf ? Role::kPlain : role; }

  void AddItems(Node container, PyObject* items, Role role) {
    const Nesting nesting;
    tree_.push_back(std::move(container));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items); ++i) {
      Add(PyTuple_GET_ITEM(items, i), RoleOfItems(role));
    }
  }

  void AddEntries(py::handle type, const py::dict& entries, Role role) {
    const Nesting nesting;
    tree_.push_back({Tag::kDict, static_cast<int64_t>(entries.size()), Borrow(type)});
    for (const auto& [key, value] : entries) {
      Add(key.ptr(), Role::kStatic);
      Add(value.ptr(), RoleOfItems(role));
    }
  }

  void AddLeaf(PyObject* object, Role role) {
    const bool is_static = role == Role::kStatic;
    if (py::isinstance<py::array>(object) || ClassHas(object, dlpack_name)) {
      if (is_static) throw Unexpected("a static value, which no array can be", object);
      AddArray(object);
    } else if (PyFloat_CheckExact(object) || IsNumpyNumber(object)) {
      if (is_static) return tree_.push_back({Tag::kBits, BitsOf(object), Borrow(object)});
      const py::object array = ArrayOfNumber(object);
      AddInput(PyFloat_CheckExact(object) ? Tag::kNumber : Tag::kScalar, array, array);
    } else if (!is_static && IsComplexNumber(object)) {
      const py::object array = ArrayOfNumber(object);
      AddInput(PyComplex_CheckExact(object) ? Tag::kNumber : Tag::kScalar, array, array);
    } else if (role == Role::kSelf || CountsByIdentity(object)) {
      tree_.push_back({Tag::kIdentity, std::bit_cast<int64_t>(object), Borrow(object)});
    } else {
      tree_.push_back({Tag::kValue, CheckedHash(object), Borrow(object)});
    }
  }

  void AddArray(PyObject* object) {
    if (!py::isinstance<py::array>(object)) {
      GpuArgument foreign(object);
      const py::object layout = foreign.Layout();
      const bool on_host = foreign.device() == runtime::kHost;
      return AddInput(Tag::kArray, on_host ? layout : Borrow(object), layout, foreign.device());
    }
    const PyTypeObject* type = Py_TYPE(object);
    if (type != py::detail::npy_api::get().PyArray_Type_ && type != memmap_class) {
      throw TypeError(Unexpected("a plain ndarray", object).what(),
                      ", whose own rules would be lost: pass np.asarray of it to drop them");
    }
    AddInput(Tag::kArray, Borrow(object), object);
  }

  void AddInput(Tag tag, py::object array, py::handle layout, int device = runtime::kHost) {
    inputs_.push_back({std::move(array), ArrayArgument(layout), device, inputs_.size()});
    // The lengths and strides of a dynamic one pass as the shape of one more input.
    if (device == runtime::kHost && 2 * std::ssize(inputs_.back().shape()) < limits::kRank)
      inputs_.back().strides = inputs_.back().layout.Strides();
    const Type type = inputs_.back().layout.type();
    const int64_t rank = std::ssize(inputs_.back().shape());
    tree_.push_back({tag, rank << 16 | static_cast<int>(type.kind()) << 8 | type.bits()});
  }

  static int64_t CheckedHash(PyObject* object) {
    const Py_hash_t hash = PyObject_Hash(Hashable(object).ptr());
    if (hash != -1) return hash;
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw py::error_already_set();
    PyErr_Clear();
    throw TypeError(Unexpected("an array, a number or a hashable value", object).what(),
                    ": pass what it holds in a plain tuple, named tuple, list or dict");
  }

  Tree& tree_;
  std::vector<Input>& inputs_;
};

struct KeywordArgument {
  size_t position;  // Past the last parameter for **kwargs.
  py::object name;
  py::object value;
};

std::vector<KeywordArgument> InOrder(const Parameters& parameters, PyObject* keywords) {
  std::vector<KeywordArgument> sorted;
  if (keywords == nullptr) return sorted;
  for (const auto& [name, value] : py::reinterpret_borrow<py::dict>(keywords)) {
    PyObject* known = PyDict_GetItem(parameters.positions.ptr(), name.ptr());
    const size_t position = known != nullptr ? PyLong_AsSize_t(known) : parameters.roles.size();
    sorted.insert(std::ranges::upper_bound(sorted, position, {}, &KeywordArgument::position),
                  {position, Borrow(name), Borrow(value)});
  }
  return sorted;
}

}  // namespace

void InitArguments() {
  const auto find_class = [](const char* module, const char* name) {
    py::object found = py::module_::import(module).attr(name);
    return reinterpret_cast<PyTypeObject*>(found.release().ptr());
  };
  memmap_class = find_class("numpy", "memmap");
  enum_class = find_class("enum", "Enum");
  fields_name = Steal(PyUnicode_InternFromString("_fields")).release().ptr();
  dlpack_name = Steal(PyUnicode_InternFromString("__dlpack__")).release().ptr();
}

Arguments::Arguments(const Parameters& parameters, PyObject* args, PyObject* keywords) {
  constexpr size_t kUsualCount = 12;
  tree.reserve(2 * kUsualCount);
  inputs.reserve(kUsualCount);
  Flattener flattener(*this);
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(args); ++i) {
    const bool is_named = std::cmp_less(i, parameters.positional_count);
    tree.push_back({Tag::kParameter, is_named ? i : -1});
    flattener.Add(PyTuple_GET_ITEM(args, i),
                  is_named ? parameters.roles[i] : parameters.var_positional);
  }
  for (const auto& [position, name, value] : InOrder(parameters, keywords)) {
    const bool is_named = position < parameters.roles.size();
    tree.push_back(is_named ? Node{Tag::kParameter, static_cast<int64_t>(position), name}
                            : Node{Tag::kKeyword, 0, name});
    flattener.Add(value.ptr(), is_named ? parameters.roles[position] : parameters.var_keyword);
  }
  hash = HashOf(tree);
}

bool Arguments::on_gpu() const {
  return std::ranges::any_of(inputs,
                             [](const Input& input) { return input.device != runtime::kHost; });
}

}  // namespace cinn::python::jit
