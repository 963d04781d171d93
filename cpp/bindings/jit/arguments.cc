#include "bindings/jit/arguments.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "bindings/call/gpu_argument.h"
#include "cinn/common/limits.h"
#include "cinn/ir/symbol.h"

namespace cinn::python::jit {
namespace {

constexpr int kTagShift = 32;

// These references are never dropped.
PyTypeObject* memmap_class;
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

bool IsPythonReal(PyObject* object) {
  return PyFloat_CheckExact(object) || PyComplex_CheckExact(object);
}

bool IsScalar(py::handle object) { return IsNumpyNumber(object) || IsComplexNumber(object); }

/// NumPy's scalars have `__dlpack__` too, in its later versions.
bool IsArray(PyObject* object) {
  return py::isinstance<py::array>(object) || (ClassHas(object, dlpack_name) && !IsScalar(object));
}

Tag TagOfInput(PyObject* object) {
  if (IsPythonReal(object) || PyLong_CheckExact(object)) return Tag::kNumber;
  return IsScalar(object) ? Tag::kScalar : Tag::kArray;
}

Input InputOf(PyObject* object, Tag tag) {
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow != 0 || value <= -ir::kSymbolLimit || value >= ir::kSymbolLimit)
      throw Unexpected("an int that a symbol can hold", object);
  }
  if (tag != Tag::kArray) {
    const py::object array = ArrayOfNumber(object);
    return {array, ArrayArgument(array), runtime::kHost};
  }
  if (!IsArray(object)) throw Unexpected("an array", object);
  if (!py::isinstance<py::array>(object)) {
    GpuArgument foreign(object);
    const py::object layout = foreign.Layout();
    const bool on_host = foreign.device() == runtime::kHost;
    return {on_host ? layout : Borrow(object), ArrayArgument(layout), foreign.device()};
  }
  const PyTypeObject* type = Py_TYPE(object);
  if (type != py::detail::npy_api::get().PyArray_Type_ && type != memmap_class) {
    throw TypeError(Unexpected("a plain ndarray", object).what(),
                    ", whose own rules would be lost: pass np.asarray of it to drop them");
  }
  return {Borrow(object), ArrayArgument(object), runtime::kHost};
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
  explicit Flattener(Arguments& arguments) : arguments_(arguments), tree_(arguments.tree) {}

  void Add(PyObject* object, Role role) {
    // A leaf can run Python code, which could change a list or a dict. So they are copied.
    if (IsTuple(object)) {
      AddItems({Tag::kTuple, PyTuple_GET_SIZE(object), Borrow(py::type::handle_of(object))}, object,
               role);
    } else if (role != Role::kChanged && PyList_CheckExact(object)) {
      const py::object items = Steal(PyList_AsTuple(object));
      AddItems({Tag::kList, PyTuple_GET_SIZE(items.ptr())}, items.ptr(), role);
    } else if (role != Role::kChanged &&
               (PyDict_CheckExact(object) || PyODict_CheckExact(object))) {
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
  void AddItems(Node container, PyObject* items, Role role) {
    const Nesting nesting;
    tree_.push_back(std::move(container));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items); ++i) {
      Add(PyTuple_GET_ITEM(items, i), role);
    }
  }

  void AddEntries(py::handle type, const py::dict& entries, Role role) {
    const Nesting nesting;
    tree_.push_back({Tag::kDict, static_cast<int64_t>(entries.size()), Borrow(type)});
    for (const auto& [key, value] : entries) {
      Add(key.ptr(), Role::kStatic);
      Add(value.ptr(), role);
    }
  }

  void AddLeaf(PyObject* object, Role role) {
    const bool is_static = role == Role::kStatic;
    const bool is_array = IsArray(object);
    if (is_array && is_static) throw Unexpected("a static value, which no array can be", object);
    if (is_array || IsPythonReal(object) || IsScalar(object)) {
      if (is_static) {
        const Bits bits = BitsOf(object).value_or(Bits());
        return tree_.push_back({Tag::kBits, bits[0] ^ bits[1], Borrow(object)});
      }
      const int64_t kind = arguments_.AddInput(object);
      tree_.push_back({static_cast<Tag>(kind >> kTagShift), kind});
    } else if (object == Py_None || PyBool_Check(object) || PyUnicode_CheckExact(object) ||
               (is_static && PyLong_CheckExact(object))) {
      return tree_.push_back({Tag::kValue, PyObject_Hash(object), Borrow(object)});
    } else {
      const py::handle type = py::type::handle_of(object);
      tree_.push_back({Tag::kObject, std::bit_cast<int64_t>(type.ptr()), Borrow(type)});
    }
    arguments_.objects.push_back(Borrow(object));
  }

  Arguments& arguments_;
  Tree& tree_;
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
  fields_name = Steal(PyUnicode_InternFromString("_fields")).release().ptr();
  dlpack_name = Steal(PyUnicode_InternFromString("__dlpack__")).release().ptr();
}

std::optional<Bits> BitsOf(py::handle object) {
  if (PyFloat_Check(object.ptr()))
    return Bits{std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(object.ptr()))};
  if (!IsScalar(object)) return {};
  const py::array scalar = ArrayOfNumber(object);
  Bits bits{};
  std::memcpy(bits.data(), scalar.data(), scalar.itemsize());
  return bits;
}

Arguments::Arguments(py::handle function, const Parameters& parameters, PyObject* args,
                     PyObject* keywords) {
  constexpr size_t kUsualCount = 12;
  tree.reserve(2 * kUsualCount);
  inputs.reserve(kUsualCount);
  objects.reserve(2 * kUsualCount);
  objects.push_back(Borrow(function));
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
  given_inputs = inputs.size();
  given_objects = objects.size();
  hash = HashOf(tree);
}

int64_t Arguments::AddInput(py::handle object) {
  const Tag tag = TagOfInput(object.ptr());
  Input& input = inputs.emplace_back(InputOf(object.ptr(), tag));
  input.same_as = inputs.size() - 1;
  const int64_t rank = std::ssize(input.shape());
  // The lengths and strides of a dynamic one pass as the shape of one more input.
  if (input.device == runtime::kHost && 2 * rank < limits::kRank)
    input.strides = input.layout.Strides();
  const Type type = input.layout.type();
  return static_cast<int64_t>(tag) << kTagShift | rank << 16 | static_cast<int>(type.kind()) << 8 |
         type.bits();
}

void Arguments::ForgetReads() {
  inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(given_inputs), inputs.end());
  objects.resize(given_objects);
}

bool Arguments::on_gpu() const {
  return std::ranges::any_of(inputs,
                             [](const Input& input) { return input.device != runtime::kHost; });
}

}  // namespace cinn::python::jit
