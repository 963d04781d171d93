#include "bindings/jit/overlap.h"

#include <algorithm>

namespace cinn::python::jit {
namespace {

/// The addresses from an array's first byte to past its last.
struct Extent {
  intptr_t begin = 0;
  intptr_t end = 0;
};

Extent ExtentOf(const py::array& array) {
  if (array.size() == 0) return {};
  const auto start = reinterpret_cast<intptr_t>(array.data());
  Extent extent{start, start + array.itemsize()};
  for (py::ssize_t axis = 0; axis < array.ndim(); ++axis) {
    const intptr_t reach = (array.shape(axis) - 1) * array.strides(axis);
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

/// A read-only view is another one, since a write through it must fail.
bool AreIdentical(const py::array& first, const py::array& second) {
  if (first.data() != second.data() || first.ndim() != second.ndim() ||
      first.writeable() != second.writeable() || !first.dtype().equal(second.dtype())) {
    return false;
  }
  for (py::ssize_t axis = 0; axis < first.ndim(); ++axis) {
    if (first.shape(axis) != second.shape(axis)) return false;
    if (first.shape(axis) > 1 && first.strides(axis) != second.strides(axis)) return false;
  }
  return true;
}

/// The distance between neighbours along an axis, in bytes, and their number.
using Run = std::pair<int64_t, int64_t>;

/// It lists the offset of every element, so it is only for axes that interleave.
bool SomeOffsetsAreClose(const std::vector<Run>& runs, int64_t distance) {
  std::vector<int64_t> offsets = {0};
  for (const auto& [stride, length] : runs) {
    const size_t count = offsets.size();
    for (size_t i = count; i < count * length; ++i) offsets.push_back(offsets[i - count] + stride);
  }
  std::ranges::sort(offsets);
  const auto are_close = [&](int64_t a, int64_t b) { return b - a < distance; };
  return std::ranges::adjacent_find(offsets, are_close) != offsets.end();
}

}  // namespace

bool OverlapsItself(const py::array& array) {
  if ((array.flags() & (py::array::c_style | py::array::f_style)) != 0) return false;
  std::vector<Run> runs;
  for (py::ssize_t axis = 0; axis < array.ndim(); ++axis) {
    if (array.shape(axis) > 1) runs.emplace_back(std::abs(array.strides(axis)), array.shape(axis));
  }
  std::ranges::sort(runs);
  int64_t reach = array.itemsize();
  size_t tangled = 0;  // Each later axis steps over all that those before it reach.
  int64_t count = 1;
  for (size_t i = 0; i < runs.size(); ++i) {
    const auto [stride, length] = runs[i];
    if (stride < reach) tangled = i + 1;
    reach += stride * (length - 1);
    count *= length;
    if (count > reach / array.itemsize()) return true;
  }
  runs.resize(tangled);
  return tangled != 0 && SomeOffsetsAreClose(runs, array.itemsize());
}

bool JoinIdenticalViews(const Specialization& specialization, Arguments& arguments) {
  std::vector<Input>& inputs = arguments.inputs;
  if (specialization.written().empty()) return false;
  std::vector<Extent> extents;
  extents.reserve(inputs.size());
  for (const Input& input : inputs) extents.push_back(ExtentOf(input.layout.array()));

  bool found = false;
  for (const size_t changed : specialization.written()) {
    for (size_t other = 0; other < inputs.size(); ++other) {
      if (extents[changed].end <= extents[other].begin ||
          extents[other].end <= extents[changed].begin) {
        continue;
      }
      Input& first = inputs[std::min(changed, other)];
      Input& second = inputs[std::max(changed, other)];
      if (first.same_as == second.same_as || first.device != second.device) continue;
      const bool are_given = std::max(changed, other) < arguments.given_inputs;
      if (are_given && AreIdentical(first.layout.array(), second.layout.array())) {
        first.same_as = second.same_as = std::min(first.same_as, second.same_as);
        found = true;
      } else if (SharesMemory(first.layout.array(), second.layout.array())) {
        const auto& buffers = specialization.plan().buffers;
        throw ValueError("the function changes the argument ", buffers[changed].name,
                         ", which shares memory with ", buffers[other].name,
                         ": pass a copy of one, or pass the whole array and slice it inside");
      }
    }
  }
  return found;
}

}  // namespace cinn::python::jit
