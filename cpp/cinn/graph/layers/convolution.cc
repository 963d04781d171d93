// Convolution, its gradients and its transpose. Each is a contraction over sliding windows.
#include <algorithm>

#include "cinn/graph/layers/spatial.h"
#include "cinn/graph/ops/contraction.h"
#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

/// The three tensors of a convolution. An op computes one of them from the other two.
enum Role : uint8_t { kInput, kFilter, kOutput };

/// A forward convolution. The filter is laid out as an image whose lead is the output's channels.
struct Geometry : Layout {
  int64_t groups;
  Dim batch;
  Dim inputs;  // Channels, in each group.
  Dim outputs;
  std::vector<Window> windows;
  Shape lengths;  // Of the input, before padding.
  Padding padding;

  Dim Padded(int64_t d) const { return padding.before[d] + lengths[d] + padding.after[d]; }

  Shape ShapeOf(Role role) const {
    Shape spatial = lengths;
    for (int64_t d = 0; d < spatial_rank; ++d) {
      if (role == kFilter) spatial[d] = windows[d].size;
      if (role == kOutput) spatial[d] = windows[d].CountIn(Padded(d));
    }
    if (role == kFilter) return Arrange<Dim>({groups * outputs}, {inputs}, spatial);
    return Arrange<Dim>({batch}, {groups * (role == kInput ? inputs : outputs)}, spatial);
  }
};

/// A transposed convolution is the gradient for the input, with its operands the other way round.
/// An integer one is a forward one of bytes, whose third operand is what the padding holds.
enum class Form : uint8_t { kForward, kInteger, kInputGradient, kFilterGradient, kTransposed };

Role ResultOf(Form form) {
  if (form == Form::kForward || form == Form::kInteger) return kOutput;
  return form == Form::kFilterGradient ? kFilter : kInput;
}

/// By role. That of the result is an empty handle.
std::array<Variable, 3> OperandsOf(const Operation& op, Form form) {
  const Variable& a = op.inputs[0];
  const Variable& b = op.inputs[1];
  if (form == Form::kTransposed) return {{{}, b, a}};
  if (form == Form::kInputGradient) return {{{}, a, b}};
  if (form == Form::kFilterGradient) return {{a, {}, b}};
  return {{a, b, {}}};
}

/// A transposed convolution says what its forward one's output is, which leaves the input open.
void ChooseTransposedLengths(const Operation& op, Geometry& g) {
  const Ints extra = ForEachAxis(op, kOutputPadding, g.spatial_rank, 0);
  for (int64_t d = 0; d < g.spatial_rank; ++d) {
    const Window& window = g.windows[d];
    if (extra[d] >= std::max(window.stride, window.dilation)) {
      throw ValueError("expected an output_padding below the stride or the dilation, got ",
                       ListStr(extra));
    }
    g.padding.after[d] += -extra[d];
    g.lengths[d] = (g.lengths[d] - 1) * window.stride + window.span() - g.padding.before[d] -
                   g.padding.after[d];
  }
}

/// It takes the shapes on trust. InferConvolution compares them with what it implies.
Geometry GeometryOf(const Operation& op, Form form) {
  Geometry g{ImageLayout(op), op[kGroups]};
  if (op.inputs[1].rank() != op.inputs[0].rank())
    throw ValueError("expected operands of one rank, got ", *op.inputs[0], " and ", *op.inputs[1]);
  const std::array operands = OperandsOf(op, form);
  const auto shape_of = [&](Role role) {
    if (operands[role].defined()) return operands[role].shape();
    if (form == Form::kTransposed) return op.inputs[0].shape();
    if (op[kOutputShape].size() == op.inputs[0].shape().size()) return op[kOutputShape];
    throw ValueError("expected the shape of the gradient as output_shape, got ",
                     ListStr(op[kOutputShape]));
  };
  const Shape input = shape_of(kInput);
  const Shape filter = shape_of(kFilter);
  const Dim& channels = input[g.channel()];
  if (g.groups < 1) throw ValueError("expected 1 or more groups, got ", g.groups);
  for (const Dim& count : {channels, filter[0]}) {
    if (ExactQuotient(count, g.groups)) continue;
    throw ValueError("expected groups that divide the channels of ", ListStr(input),
                     " and the filters of ", ListStr(filter), ", got ", g.groups);
  }
  g.batch = input[0];
  g.inputs = filter[g.channel()];
  g.outputs = FloorDiv(filter[0], g.groups);
  const Ints strides = ForEachAxis(op, kStride, g.spatial_rank, 1);
  const Ints dilations = ForEachAxis(op, kDilation, g.spatial_rank, 1);
  for (int64_t d = 0; d < g.spatial_rank; ++d) {
    g.windows.push_back({filter[g.first_spatial() + d], strides[d], dilations[d]});
    g.lengths.push_back(input[g.first_spatial() + d]);
  }
  g.padding = PaddingOf(op, kPadding, g.windows, g.lengths);
  if (form == Form::kTransposed) ChooseTransposedLengths(op, g);
  return g;
}

void InferConvolution(const Operation& op, Form form, Inference& out) {
  const Type type =
      form == Form::kInteger ? IntegerSumDtype(op) : CommonDtype(op.inputs, Takes::kNumbers);
  if (form == Form::kInteger) {
    CommonDtype(std::array{op.inputs[0], op.inputs[2]}, Takes::kBytes);
    CheckShape("the padding's value", op.inputs[2], {});
  }
  const Geometry g = GeometryOf(op, form);
  const std::string filter = ListStr(g.ShapeOf(kFilter));
  for (int64_t d = 0; d < g.spatial_rank; ++d) {
    const Dim padded = g.Padded(d);
    out.Require(g.windows[d].size - 1, Str("expected a kernel of 1 element or more, got ", filter));
    out.Require(g.lengths[d],
                Str("expected less padding than there is output, got ", ListStr(op[kPadding])));
    out.Require(padded - g.windows[d].span(),
                Str("expected a kernel no larger than its padded input, got one that spans ",
                    g.windows[d].span(), " of ", padded, " along axis ", g.first_spatial() + d));
  }
  const std::array operands = OperandsOf(op, form);
  for (const Role role : {kInput, kOutput}) {
    const Shape wanted = g.ShapeOf(role);
    const Shape& given = operands[role].defined()                      ? operands[role].shape()
                         : role == kInput && form != Form::kTransposed ? op[kOutputShape]
                                                                       : wanted;
    const std::string mismatch =
        Str("expected ", ListStr(wanted), " for filters of ", filter, " in ", g.groups,
            g.groups == 1 ? " group" : " groups", ", got ", ListStr(given));
    for (size_t d = 0; d < wanted.size(); ++d) out.RequireEqual(given[d], wanted[d], mismatch);
  }
  out.Result(type, g.ShapeOf(ResultOf(form)));
}

/// A view of the input with axes for the groups and within the windows. Padding is stored, so that
/// the loops over the windows need no bounds. It holds `filler`, a byte, if that is defined.
Variable InputWindows(Builder& b, const Geometry& g, Variable x, const Variable& filler) {
  const Shape before = g.Arrange<Dim>({0}, {0}, g.padding.before);
  const Shape after = g.Arrange<Dim>({0}, {0}, g.padding.after);
  const auto toggled = [&](const Variable& y) {
    return filler.defined() ? b.Op("bitwise_xor", {y, filler}) : y;
  };
  const auto is_wide = [](const Window& window) { return window.size != 1; };
  if (before != Shape(x.rank()) || after != before) {
    x = Stored(b, Widened(b, toggled(b.Pad(toggled(x), before, after))));
  } else if (filler.defined() && g.channels_last && std::ranges::any_of(g.windows, is_wide)) {
    x = Stored(b, x);  // Otherwise each window would transpose its bytes again.
  }
  Shape grouped = x.shape();
  grouped[g.channel()] = g.inputs;
  grouped.insert(grouped.begin() + g.channel(), g.groups);
  return Windows(b, b.Reshape(x, grouped), g.channels_last ? 1 : 3, g.windows);
}

/// The axes of a convolution's contraction. Those of the positions follow, and then the taps'.
enum Axis : uint8_t { kBatch, kGroup, kIn, kOut, kFirstSpatial };

Ints PositionAxes(const Geometry& g) { return AxisRange(kFirstSpatial, g.spatial_rank); }
Ints TapAxes(const Geometry& g) {
  return AxisRange(kFirstSpatial + g.spatial_rank, g.spatial_rank);
}

/// By role, the axes of the input's windows, and of the filter and the output once they are
/// Grouped.
std::array<Ints, 3> AxesOf(const Geometry& g) {
  const Ints taps = TapAxes(g);
  std::array<Ints, 3> axes = {g.Arrange<int64_t>({kBatch}, {kGroup, kIn}, PositionAxes(g)),
                              g.Arrange<int64_t>({kGroup, kOut}, {kIn}, taps),
                              g.Arrange<int64_t>({kBatch}, {kGroup, kOut}, PositionAxes(g))};
  axes[kInput].insert(axes[kInput].end(), taps.begin(), taps.end());
  return axes;
}

int64_t PlaceOf(int64_t axis, const Ints& axes) {
  return std::ranges::find(axes, axis) - axes.begin();
}

/// For Contract: an axis is labelled by its place in `result`, or is summed over.
Ints Labels(Ints axes, const Ints& result) {
  for (int64_t& axis : axes)
    axis = std::ranges::count(result, axis) == 0 ? -1 - axis : PlaceOf(axis, result);
  return axes;
}

/// The filter or the output, with an axis for the groups.
Variable Grouped(Builder& b, const Geometry& g, const Variable& x, Role role) {
  Shape shape = x.shape();
  const int64_t outputs = role == kFilter ? 0 : g.channel();
  shape[outputs] = g.outputs;
  shape.insert(shape.begin() + outputs, g.groups);
  return b.Reshape(x, shape);
}

/// Gives the output from the filter, or the filter's gradient from the output's.
Variable ContractWindows(Builder& b, const Geometry& g, const Variable& x, const Variable& other,
                         Role result, const Variable& filler) {
  std::array<Ints, 3> axes = AxesOf(g);
  const Role given = result == kOutput ? kFilter : kOutput;
  const Variable windows = InputWindows(b, g, x, filler);
  Variable factor = Grouped(b, g, other, given);
  if (!filler.defined()) factor = CastTo(b, factor, windows.type());
  if (result == kOutput && g.channels_last && g.inputs == 1 && g.groups > 1) {
    // Vectors then run along the groups, so the filter must too.
    Ints order = AxisRange(0, factor.rank());
    for (Ints* list : {&order, &axes[kFilter]}) std::ranges::rotate(*list, list->begin() + 2);
    factor = Stored(b, b.Op("transpose", {factor}, {kAxisList(order)}));
  }
  const Variable sum = (filler.defined() ? IntegerContract : Contract)(
      b, windows, Labels(axes[kInput], axes[result]), factor, Labels(axes[given], axes[result]));
  return b.Reshape(sum, g.ShapeOf(result));
}

/// Each element of the output gives its window a share, and the shares are added where they
/// overlap. A plain convolution could do the same only by products with inserted zeros, which turn
/// an infinity into NaN in elements that it does not reach.
Variable InputGradient(Builder& b, const Geometry& g, const Variable& filter,
                       const Variable& output) {
  const std::array<Ints, 3> axes = AxesOf(g);
  const Ints positions = PositionAxes(g);
  const Ints taps = TapAxes(g);
  // The input's last axis stays last, since vectors run along it.
  Ints order = g.Arrange<int64_t>({kBatch}, {kGroup, kIn}, positions);
  order.insert(order.end() - (g.channels_last ? 2 : g.spatial_rank), taps.begin(), taps.end());
  Variable shares = Contract(b, Grouped(b, g, output, kOutput), Labels(axes[kOutput], order),
                             Grouped(b, g, filter, kFilter), Labels(axes[kFilter], order));
  if (g.outputs != 1) shares = Stored(b, shares);

  // With lengths that are multiples of the strides, no loop needs a division.
  Shape rounded;
  Shape cut;
  for (int64_t d = 0; d < g.spatial_rank; ++d) {
    const Window& window = g.windows[d];
    rounded.push_back(CeilDiv(g.lengths[d], window.stride) * window.stride);
    cut.push_back(g.lengths[d] - rounded[d]);
    shares = Overlaps(b, shares, PlaceOf(positions[d], order), PlaceOf(taps[d], order), window,
                      g.padding.before[d], rounded[d]);
  }
  const Variable sum = b.Reshape(b.Op("reduce_sum", {shares}, {kDim(Labels(taps, order))}),
                                 g.Arrange<Dim>({g.batch}, {g.groups * g.inputs}, rounded));
  if (rounded == g.lengths) return sum;
  return b.Pad(Stored(b, sum), Shape(sum.rank()), g.Arrange<Dim>({0}, {0}, cut));
}

Variables DecomposeConvolution(Builder& b, const Operation& op, Form form) {
  const Variable& result = op.output();
  for (const Variable& tensor : {op.inputs[0], op.inputs[1], result}) {
    if (ElementCount(tensor.shape()) == 0) return {Fill(b, result.shape(), 0, result.type())};
  }
  const Geometry g = GeometryOf(op, form);
  const auto [input, filter, output] = OperandsOf(op, form);
  const Role role = ResultOf(form);
  const Variable sum = role == kInput
                           ? InputGradient(b, g, filter, output)
                           : ContractWindows(b, g, input, role == kOutput ? filter : output, role,
                                             form == Form::kInteger ? op.inputs[2] : Variable());
  return {CastTo(b, sum, result.type())};
}

OpDef Convolution(std::string_view name, Form form, Attributes own) {
  own.insert(own.begin(), {kStride(), kPadding(), kDilation(), kGroups(1), kDataFormat("NCHW")});
  return {.name = name,
          .kind = OpKind::kOpaque,
          .operands = form == Form::kInteger ? 3 : 2,
          .attributes = std::move(own),
          .stays_whole = true,
          .infer = [=](const Operation& op, Inference& out) { InferConvolution(op, form, out); },
          .decompose = [=](Builder& b,
                           const Operation& op) { return DecomposeConvolution(b, op, form); }};
}

}  // namespace

void AddConvolution(OpTable& table) {
  using enum Form;
  const Attribute padding = kPaddingAlgorithm("EXPLICIT");
  table.push_back(Convolution("conv2d", kForward, {padding}));
  table.push_back(Convolution("integer_conv2d", kInteger, {padding}));
  table.push_back(Convolution("conv2d_input_grad", kInputGradient, {padding, kOutputShape()}));
  table.push_back(Convolution("conv2d_filter_grad", kFilterGradient, {padding, kOutputShape()}));
  table.push_back(Convolution("conv2d_transpose", kTransposed, {kOutputPadding()}));
}

}  // namespace cinn::graph::ops
