#include "bindings/jit/results.h"

#include <algorithm>

#include "bindings/arrays/tensor.h"
#include "bindings/call/gpu_call.h"
#include "bindings/gil.h"

namespace cinn::python::jit {
namespace {

class ResultBuilder {
 public:
  ResultBuilder(const Tree& tree, const py::tuple& outputs, const Arguments& arguments)
      : next_node_(tree.begin()),
        outputs_(outputs),
        inputs_(arguments.inputs),
        objects_(arguments.objects) {}

  py::object Build() {
    const Node& node = *next_node_++;
    switch (node.tag) {
      case Tag::kTuple: return BuildTuple(node);
      case Tag::kList: return BuildList(node);
      case Tag::kDict: return BuildDict(node);
      case Tag::kArray:
        return node.object.is_none() ? NextOutput() : Transposed(NextOutput(), node.object);
      case Tag::kThen:
        for (int64_t i = 0; i < node.detail; ++i) Build();
        return Build();
      case Tag::kKeep: {
        py::object kept = Build();
        return shared_.emplace_back(std::move(kept));
      }
      case Tag::kCall: {
        const py::object arguments = BuildItems(node);
        return Steal(
            WaitIfExiting([&] { return PyObject_CallObject(node.object.ptr(), arguments.ptr()); }));
      }
      case Tag::kObject: return objects_[node.detail];
      case Tag::kBase: return IsInput(node) ? inputs_[node.detail].array : Shared(node);
      case Tag::kView: return BuildView(node);
      case Tag::kScalar: return AsScalar(NextOutput());
      case Tag::kNumber: return AsNumber(NextOutput());
      default: return node.object;
    }
  }

 private:
  py::object NextOutput() {
    return py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(outputs_.ptr(), next_output_++));
  }

  /// One on a GPU stays there, since fetching it would wait for the kernels.
  static py::object AsScalar(const py::object& output) {
    if (FindTensor(output) != nullptr) return output;
    return output[py::tuple()];
  }

  static py::object AsNumber(const py::object& output) {
    return (FindTensor(output) != nullptr ? HostCopy(output) : output).attr("item")();
  }

  bool IsInput(const Node& node) const { return node.detail < std::ssize(inputs_); }
  const py::object& Shared(const Node& node) const { return shared_[node.detail - inputs_.size()]; }

  py::object BuildView(const Node& node) {
    const auto details = py::reinterpret_borrow<py::tuple>(node.object);
    const bool is_flat = details[1].cast<bool>();
    const auto rank = details[2].cast<size_t>();
    const ArrayArgument base =
        IsInput(node) ? inputs_[node.detail].layout : ArrayArgument(Shared(node));
    const py::array output = NextOutput();
    const std::span lengths(static_cast<const int64_t*>(output.data()), rank);
    const int64_t* next = lengths.data() + rank;
    const auto next_distance = [&] {
      if (is_flat) return *next++ * base.type().bytes();
      int64_t bytes = 0;
      for (py::ssize_t d = 0; d < base.array().ndim(); ++d)
        bytes += *next++ * base.array().strides(d);
      return bytes;
    };
    const int64_t offset = next_distance();
    std::vector<int64_t> strides(rank);
    std::ranges::generate(strides, next_distance);
    const py::object view = base.View(offset, lengths, strides, details[0].cast<bool>());
    return details[3].is_none() ? view : details[3](view);
  }

  py::tuple BuildItems(const Node& node) {
    py::tuple items(node.detail);
    for (int64_t i = 0; i < node.detail; ++i) {
      PyTuple_SET_ITEM(items.ptr(), i, Build().release().ptr());
    }
    return items;
  }

  py::object BuildTuple(const Node& node) {
    py::tuple items = BuildItems(node);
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
  std::span<const Input> inputs_;
  std::span<const py::object> objects_;
  std::vector<py::object> shared_;
  size_t next_output_ = 0;
};

}  // namespace

py::object BuildResult(const Tree& tree, const py::tuple& outputs, const Arguments& arguments) {
  return ResultBuilder(tree, outputs, arguments).Build();
}

}  // namespace cinn::python::jit
