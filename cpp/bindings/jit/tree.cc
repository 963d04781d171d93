#include "bindings/jit/tree.h"

#include <algorithm>

#include "bindings/jit/arguments.h"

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
    case Tag::kBits: return same_class() && BitsOf(first.object) == BitsOf(second.object);
    case Tag::kKeyword:
    case Tag::kValue: return same_class() && first.object.equal(second.object);
    default: return true;
  }
}

}  // namespace

size_t HashOf(const Tree& tree) {
  constexpr size_t kFnvPrime = 0x100000001b3;
  size_t hash = 0;
  for (const Node& node : tree) {
    hash = (hash ^ (static_cast<size_t>(node.detail) * 32 + static_cast<size_t>(node.tag))) *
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

}  // namespace cinn::python::jit
