#include "cinn/backend/cpu/gemm/unpacking.h"

#include <algorithm>

#include "cinn/ir/build.h"

namespace cinn::backend::cpu {

std::optional<Unpacking> Unpacking::Of(const Plane& plane, const FlatAxes& batch, int64_t panel) {
  const ir::Expr& value = plane.values[0];
  const std::vector<ir::Expr> loads =
      IsCall(value, ir::Builtin::kJoinBytes) ? value.operands() : plane.values;
  if (!std::ranges::all_of(loads, IsPlainLoad)) return {};

  const Dim offset = Dim::Of(loads[0].operand(0));
  Unpacking unpacking;
  for (const ir::Expr& load : loads) {
    const Dim distance = Dim::Of(load.operand(0)) - offset;
    if (!distance.is_constant()) return {};
    unpacking.parts_.push_back(distance.constant());
  }
  unpacking.batch_ = {batch, offset.constant()};
  unpacking.depth_.axes = plane.rows;
  unpacking.columns_.axes = plane.columns;
  unpacking.panel_ = panel;
  const std::array sides = {&unpacking.batch_, &unpacking.depth_, &unpacking.columns_};
  for (const Dim::Term& term : offset.terms()) {
    const auto side = std::ranges::find_if(sides, [&](const Side* side) {
      return (Dim(term).axes() & ~side->axes.position().axes()) == 0;
    });
    if (side == sides.end()) return {};
    (*side)->offset += Dim(term);
  }
  return unpacking;
}

std::vector<int64_t> Unpacking::Side::Offsets() const {
  const Shape extents = axes.extents();
  std::vector<int64_t> index(extents.size());
  std::vector<int64_t> offsets(axes.size().constant());
  for (int64_t& value : offsets) {
    value = Evaluate(offset, axes.axes, index);
    for (size_t d = index.size(); d-- > 0;) {
      if (++index[d] < extents[d].constant()) break;
      index[d] = 0;
    }
  }
  return offsets;
}

// For each of the batch there are whole panels, each in row-major order.
template <class Element>
void Unpacking::Run(const Element* packed, Element* original) const {
  const std::vector<int64_t> rows = depth_.Offsets();
  const std::vector<int64_t> columns = columns_.Offsets();
  for (const int64_t matrix : batch_.Offsets()) {
    for (int64_t first = 0; first < std::ssize(columns); first += panel_) {
      const int64_t width = std::min(panel_, std::ssize(columns) - first);
      for (const int64_t row : rows) {
        for (int64_t i = 0; i < width; ++i) {
          for (const int64_t part : parts_)
            original[matrix + row + columns[first + i] + part] = *packed++;
        }
        packed += (panel_ - width) * std::ssize(parts_);
      }
    }
  }
}

void Unpacking::operator()(const Tensor& packed, const Tensor& original) const {
  const auto run_as = [&]<class Element>(Element) {
    Run(static_cast<const Element*>(packed.data()), static_cast<Element*>(original.data()));
  };
  switch (packed.type().bytes() / std::ssize(parts_)) {
    case 1: return run_as(uint8_t{});
    case 2: return run_as(uint16_t{});
    case 4: return run_as(uint32_t{});
    default: return run_as(uint64_t{});
  }
}

}  // namespace cinn::backend::cpu
