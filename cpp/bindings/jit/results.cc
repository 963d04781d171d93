#include "bindings/jit/results.h"

#include "bindings/arrays/tensor.h"
#include "bindings/call/gpu_call.h"

namespace cinn::python::jit {
namespace {

class ResultBuilder {
 public:
  ResultBuilder(const Tree& tree, const py::tuple& outputs, std::span<const Input> inputs)
      : next_node_(tree.begin()), outputs_(outputs), inputs_(inputs) {}

  py::object Build() {
    const Node& node = *next_node_++;
    switch (node.tag) {
      case Tag::kTuple: return BuildTuple(node);
      case Tag::kList: return BuildList(node);
      case Tag::kDict: return BuildDict(node);
      case Tag::kArray:
        return node.object.is_none() ? NextOutput() : NextOutput().attr("transpose")(node.object);
      case Tag::kInput: return inputs_[node.detail].array;
      case Tag::kView: return BuildView(node);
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

  py::object BuildView(const Node& node) {
    const auto details = py::reinterpret_borrow<py::tuple>(node.object);
    const bool is_flat = details[1].cast<bool>();
    const py::tuple axes = details[2];
    const ArrayArgument& base = inputs_[node.detail].layout;
    const auto stride_of = [&](py::ssize_t axis) {
      return is_flat ? base.type().bytes() : base.array().strides(axis);
    };
    const py::array output = NextOutput();
    const std::span numbers(static_cast<const int64_t*>(output.data()), output.size());
    const std::span starts = numbers.first(numbers.size() - 2 * axes.size());
    int64_t offset = 0;
    for (int64_t d = 0; d < std::ssize(starts); ++d) offset += starts[d] * stride_of(d);
    std::vector<int64_t> strides;
    for (const int64_t step : numbers.last(axes.size()))
      strides.push_back(
          starts.empty() ? 0 : step * stride_of(axes[strides.size()].cast<py::ssize_t>()));
    return base.View(offset, numbers.subspan(starts.size(), axes.size()), strides,
                     details[0].cast<bool>());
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
  std::span<const Input> inputs_;
  size_t next_output_ = 0;
};

}  // namespace

py::object BuildResult(const Tree& tree, const py::tuple& outputs, std::span<const Input> inputs) {
  return ResultBuilder(tree, outputs, inputs).Build();
}

}  // namespace cinn::python::jit
