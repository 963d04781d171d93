#include "cinn/graph/gradients/adjoint.h"

#include <algorithm>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/routines.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

using namespace ops;

/// A pass over this many elements costs no more than the launch of a write in place.
constexpr double kFewElements = 64;
constexpr double kLargeShare = 0.25;
/// Each padded part is one more load for all elements, whatever its size.
constexpr size_t kMostPaddedParts = 32;

bool IsBox(const Placement& place) {
  int64_t last = -1;
  for (size_t a = 0; a < place.shape.size(); ++a) {
    if (place.shape[a] == 1) continue;
    if (place.steps[a] != 1 || place.axes[a] <= std::exchange(last, place.axes[a])) return false;
  }
  return place.seen_as.empty();
}

Variable Plus(Builder& b, const Variable& sum, const Variable& term) {
  return sum.defined() ? b.Add(sum, term) : term;
}

Variable AddedInPlace(Builder& b, const Variable& sum, const Part& part) {
  if (part.index.defined()) return Scattered(b, sum, part, "add");
  const Variable values = b.Add(ViewAt(b, sum, part.place), part.values);
  return b.Op("update", {sum, values}, part.place.attributes());
}

Variable ExactSum(Builder& b, Variable sum, std::vector<Part> parts, const TensorType& type) {
  const auto is_padded = [&](const Part& part) {
    return !part.index.defined() && IsBestPadded(part.place, type.shape);
  };
  if (static_cast<size_t>(std::ranges::count_if(parts, is_padded)) <= kMostPaddedParts) {
    for (const Part& part : parts) {
      if (is_padded(part)) sum = Plus(b, sum, PaddedTo(b, part.values, part.place, type.shape));
    }
    std::erase_if(parts, is_padded);
  }
  if (!sum.defined()) sum = Zeros(b, type);
  for (const Part& part : parts) sum = AddedInPlace(b, sum, part);
  return sum;
}

}  // namespace

void Adjoint::Add(Builder& b, const Variable& term, const TensorType& type) {
  if (term.shape() != type.shape && !roomy.defined()) {
    roomy = term;
    return;
  }
  dense = Plus(b, dense, Resized(b, term, type.shape));
}

void Adjoint::Add(Builder& b, const Adjoint& other, const TensorType& type) {
  for (const Variable& term : {other.dense, other.roomy}) {
    if (term.defined()) Add(b, term, type);
  }
  parts.insert(parts.end(), other.parts.begin(), other.parts.end());
  is_masked |= other.is_masked;
}

Variable Adjoint::Sum(Builder& b, const TensorType& type) const {
  if (!roomy.defined()) return ExactSum(b, dense, parts, type);
  Variable sum = roomy;
  std::vector<Part> others;  // What they mean depends on the value's own lengths.
  for (const Part& part : parts) {
    if (part.index.defined() || !part.place.seen_as.empty()) {
      others.push_back(part);
    } else {
      sum = AddedInPlace(b, sum, part);
    }
  }
  if (!dense.defined() && others.empty()) return sum;
  return AddedInPlace(b, sum, {Whole(type.shape), ExactSum(b, dense, others, type)});
}

Variable Resized(Builder& b, const Variable& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  Shape after(shape.size());
  std::ranges::transform(shape, x.shape(), after.begin(), std::minus());
  return b.Pad(x, Shape(shape.size()), after);
}

Variable ViewAt(Builder& b, const Variable& x, const Placement& place) {
  Attributes attributes = place.attributes();
  attributes.push_back(kShape(place.shape));
  return b.Op("strided_view", {x}, std::move(attributes));
}

Placement Whole(const Shape& shape) {
  return {shape, Shape(shape.size()), AxisRange(0, std::ssize(shape)), Shape(shape.size(), 1)};
}

bool IsBestPadded(const Placement& place, const Shape& whole) {
  const bool moves = std::ranges::any_of(place.starts, HasRunTimeSymbols) ||
                     std::ranges::any_of(place.shape, HasRunTimeSymbols);
  if (moves || !IsBox(place)) return false;
  const Dim count = ElementCount(whole);
  return AtWorst(count) <= kFewElements ||
         Estimate(ElementCount(place.shape)) >= kLargeShare * Estimate(count);
}

Variable PaddedTo(Builder& b, const Variable& values, const Placement& place, const Shape& whole) {
  Shape box(whole.size(), 1);
  for (size_t a = 0; a < place.shape.size(); ++a) {
    if (place.shape[a] != 1) box[place.axes[a]] = place.shape[a];
  }
  Shape after;
  for (size_t d = 0; d < whole.size(); ++d) after.push_back(whole[d] - place.starts[d] - box[d]);
  const Variable boxed = Reshaped(b, values, box);
  return box == whole ? boxed : b.Pad(boxed, place.starts, after);
}

Variable Scattered(Builder& b, const Variable& x, const Part& part, const std::string& mode) {
  const Type type = mode == "assign" ? x.type() : SummingType(x.type());
  const Variables operands = {CastTo(b, x, type), CastTo(b, part.values, type),
                              AsPositions(b, part.index)};
  const Attributes attributes = {kAxis(part.axis), kMode(mode), kSeenAs(part.place.seen_as)};
  return CastTo(b, b.Op("scatter", operands, attributes), x.type());
}

}  // namespace cinn::graph
