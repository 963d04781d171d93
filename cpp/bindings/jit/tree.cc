#include "bindings/jit/tree.h"

#include <algorithm>

#include "bindings/gpu_call.h"
#include "bindings/tensor.h"

namespace cinn::python::jit {
namespace {

bool AreAlike(const Node& first, const Node& second) {
  if (first.tag != second.tag || first.detail != second.detail) return false;
  if (first.object.is(second.object)) return true;
  const auto same_class = [&] {
    return Py_TYPE(first.object.ptr()) == Py_TYPE(second.object.ptr());
  };
  switch (first.tag) {
    case Tag::kTuple:
    case Tag::kDict: return false;
    case Tag::kBits: return same_class();
    case Tag::kKeyword:
    case Tag::kValue: return same_class() && first.object.equal(second.object);
    default: return true;
  }
}

class ResultBuilder {
 public:
  ResultBuilder(const Tree& tree, const py::tuple& outputs)
      : next_node_(tree.begin()), outputs_(outputs) {}

  py::object Build() {
    const Node& node = *next_node_++;
    switch (node.tag) {
      case Tag::kTuple: return BuildTuple(node);
      case Tag::kList: return BuildList(node);
      case Tag::kDict: return BuildDict(node);
      case Tag::kArray: return NextOutput();
      case Tag::kScalar: return AsScalar(NextOutput());
      case Tag::kNumber: return AsNumber(NextOutput());
      default: return node.object;
    }
  }

 private:
  py::object NextOutput() { return outputs_[next_output_++]; }

  /// One on a GPU stays there, since fetching it would wait for the kernels.
  static py::object AsScalar(const py::object& output) {
    if (FindTensor(output) != nullptr) return output;
    return output[py::tuple()];
  }

  static py::object AsNumber(const py::object& output) {
    return (FindTensor(output) != nullptr ? HostCopy(output) : output).attr("item")();
  }

  py::object BuildTuple(const Node& node) {
    py::tuple items(node.detail);
    for (int64_t i = 0; i < node.detail; ++i) {
      PyTuple_SET_ITEM(items.ptr(), i, Build().release().ptr());
    }
    auto* type = reinterpret_cast<PyTypeObject*>(node.object.ptr());
    if (type == &PyTuple_Type) return items;
    return Steal(PyTuple_Type.tp_new(type, py::make_tuple(items).ptr(), nullptr));
  }

  py::object BuildList(const Node& node) {
    py::list items;
    for (int64_t i = 0; i < node.detail; ++i) items.append(Build());
    return items;
  }

  py::object BuildDict(const Node& node) {
    py::dict items;
    for (int64_t i = 0; i < node.detail; ++i) {
      const py::object key = Build();
      items[key] = Build();
    }
    if (node.object.is(py::type::handle_of(items))) return items;
    return node.object(items);
  }

  Tree::const_iterator next_node_;
  const py::tuple& outputs_;
  size_t next_output_ = 0;
};

}  // namespace

size_t HashOf(const Tree& tree) {
  constexpr size_t kFnvPrime = 0x100000001b3;
  size_t hash = 0;
  for (const Node& node : tree) {
    hash = (hash ^ (static_cast<size_t>(node.detail) * 16 + static_cast<size_t>(node.tag))) *
           kFnvPrime;
  }
  return hash;
}

bool AreAlike(const Tree& first, const Tree& second) {
  return std::ranges::equal(first, second,
                            [](const Node& a, const Node& b) { return AreAlike(a, b); });
}

py::list TreeToPython(const Tree& tree) {
  py::list nodes;
  for (const Node& node : tree) {
    nodes.append(py::make_tuple(node.tag, node.detail, node.object ? node.object : py::none()));
  }
  return nodes;
}

Tree TreeFromPython(py::handle nodes) {
  Tree tree;
  for (const py::handle node : nodes) {
    auto [tag, detail, object] = node.cast<std::tuple<Tag, int64_t, py::object>>();
    tree.push_back({tag, detail, std::move(object)});
  }
  return tree;
}

py::object BuildResult(const Tree& tree, const py::tuple& outputs) {
  return ResultBuilder(tree, outputs).Build();
}

}  // namespace cinn::python::jit
