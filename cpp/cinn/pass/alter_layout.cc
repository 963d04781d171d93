// Each op that is changed is followed by a transpose back to channels first. The next one reads
// what is under that transpose, so only those at the ends of a chain stay alive.
#include <algorithm>

#include "cinn/graph/ops/binary.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/reduce.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

using namespace graph::ops;
using graph::Attributes;
using graph::Ints;

/// Where an axis is once the channels are last.
int64_t Moved(int64_t axis, int64_t rank) {
  axis = NormalizeAxis(axis, rank);
  return axis == 1 ? rank - 1 : std::max<int64_t>(axis - 1, 0);
}

Ints Moved(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = Moved(axis, rank);
  return axes;
}

template <class T>
std::vector<T> WithChannelsLast(std::vector<T> items) {
  std::rotate(items.begin() + 1, items.begin() + 2, items.end());
  return items;
}

bool IsChannelsFirst(const Operation& op, graph::AttrKey<std::string> key) {
  return !op[key].ends_with('C');
}

bool IsGradient(const Operation& op) {
  return IsOneOf(op, {"conv2d_input_grad", "conv2d_filter_grad"});
}

/// That of the images that `op` works on. A reduction's result may have fewer axes.
int64_t RankOf(const Operation& op) {
  return (op.def->kind == graph::OpKind::kReduce ? op.inputs[0] : op.output()).rank();
}

/// Whether the axes that a reduction leaves have one order in both layouts.
bool KeepsOrder(const Operation& reduction) {
  const Ints reduced = ReducedDimensions(reduction);
  Ints kept = AxisRange(0, RankOf(reduction));
  std::erase_if(kept, [&](int64_t axis) { return std::ranges::count(reduced, axis) != 0; });
  return std::ranges::is_sorted(Moved(kept, RankOf(reduction)));
}

/// What makes `op` work with the channels last. Nothing if a chain ends at it.
std::optional<Attributes> ChangesFor(const Operation& op) {
  if (op.inputs.empty() || op.outputs.empty()) return {};
  const int64_t rank = RankOf(op);
  if (rank < 3) return {};
  if (op.op_type() == "conv2d" || op.op_type() == "pool2d") {
    if (IsChannelsFirst(op, kDataFormat)) return {{kDataFormat("NHWC")}};
  } else if (IsGradient(op)) {
    if (IsChannelsFirst(op, kDataFormat))
      return {{kDataFormat("NHWC"), kOutputShape(WithChannelsLast(op[kOutputShape]))}};
  } else if (IsOneOf(op, {"batch_norm", "batch_norm_train"})) {
    if (IsChannelsFirst(op, kDataLayout)) return {{kDataLayout("NHWC")}};
  } else if (op.op_type() == "pad") {
    return {{kBefore(WithChannelsLast(op[kBefore])), kAfter(WithChannelsLast(op[kAfter]))}};
  } else if (IsOneOf(op, {"concat", "split"})) {
    return {{kAxis(Moved(op[kAxis], rank))}};
  } else if (op.def->kind == graph::OpKind::kReduce && (op[kKeepDim] || KeepsOrder(op))) {
    return {{kDim(Moved(ReducedDimensions(op), rank))}};
  } else if (IsPointwise(op)) {
    return IsBinary(op) ? Attributes{kAxis(-1)} : Attributes{};
  }
  return {};
}

/// The values that reach a convolution through ops that can take either layout.
IdSet LeadingToConvolutions(const Program& program) {
  IdSet leading;
  for (size_t i = program.size(); i-- > 0;) {
    const Operation& op = *program[i];
    const auto leads = [&](const Variable& output) { return leading.contains(output.id()); };
    if ((op.op_type() == "conv2d" || std::ranges::any_of(op.outputs, leads)) && ChangesFor(op)) {
      for (const Variable& input : op.inputs) leading.insert(input.id());
    }
  }
  return leading;
}

/// A 1x1 convolution is a plain matmul in either layout, and a depthwise one has too little
/// arithmetic to pay for two transposes.
bool GainsAlone(const Operation& convolution) {
  const Shape& filter = convolution.inputs[IsGradient(convolution) ? 0 : 1].shape();
  const bool is_depthwise = filter[1] == 1 && convolution[kGroups] != 1;
  const bool is_matmul =
      ElementCount(std::span(filter).subspan(2)) == 1 &&
      std::ranges::all_of(convolution[kStride], [](int64_t stride) { return stride == 1; });
  return !is_depthwise && !is_matmul;
}

class LayoutChange {
 public:
  explicit LayoutChange(const Program& program) : leading_(LeadingToConvolutions(program)) {}

  Variables operator()(Rewriter& b, const Operation& op) {
    if (op.op_type() == "transpose") return Transposed(op);
    const std::optional<Attributes> changes = IsWanted(op) ? ChangesFor(op) : std::nullopt;
    if (!changes) return {};
    const int64_t rank = RankOf(op);
    Variables operands;
    for (const Variable& operand : op.inputs) operands.push_back(Rearranged(b, op, operand));
    Variables results = b.Again(op, operands, *changes);
    for (Variable& result : results) {
      if (result.rank() != rank) continue;
      // A product walks its operands in the order of its result, which is best left as it is.
      if (op.op_type() == "conv2d_filter_grad") result = Stored(b, result);
      const Variable restored =
          b.Op("transpose", {result}, {kAxisList(Moved(AxisRange(0, rank), rank))});
      channels_last_[restored.id()] = std::exchange(result, restored);
    }
    return results;
  }

 private:
  /// The program's own transposes start and end chains too, where its images have two axes or more.
  Variables Transposed(const Operation& op) {
    const int64_t rank = RankOf(op);
    if (rank < 4) return {};
    const Ints axes = AxisRange(0, rank);
    if (op[kAxisList] == Moved(axes, rank)) channels_last_[op.output().id()] = op.inputs[0];
    const auto known = channels_last_.find(op.inputs[0].id());
    if (op[kAxisList] != WithChannelsLast(axes) || known == channels_last_.end()) return {};
    return {known->second};
  }

  bool IsWanted(const Operation& op) const {
    const auto is_in_chain = [&](const Variable& operand) {
      return channels_last_.contains(operand.id()) &&
             (!IsPointwise(op) || operand.shape() == op.output().shape());
    };
    return std::ranges::any_of(op.inputs, is_in_chain) ||
           (IsOneOf(op, {"conv2d", "conv2d_input_grad"}) &&
            (GainsAlone(op) || leading_.contains(op.output().id())));
  }

  Variable Rearranged(Rewriter& b, const Operation& op, const Variable& operand) const {
    const int64_t rank = RankOf(op);
    if (operand.rank() == rank) {
      const auto known = channels_last_.find(operand.id());
      if (known != channels_last_.end()) return known->second;
      return b.Op("transpose", {operand}, {kAxisList(WithChannelsLast(AxisRange(0, rank)))});
    }
    if (!IsPointwise(op) || ElementCount(operand.shape()) == 1) return operand;
    const Ints axes = Moved(AlignmentIn(op, operand), rank);
    if (axes == Alignment(operand, rank)) return operand;
    Shape shape(rank, 1);
    for (size_t d = 0; d < axes.size(); ++d) shape[axes[d]] = operand.shape()[d];
    return b.Op("broadcast_to", {operand}, {kOutShape(shape), kBroadcastAxes(axes)});
  }

  IdSet leading_;
  std::unordered_map<std::string, Variable> channels_last_;  // By the id of its transpose.
};

}  // namespace

Program AlterLayout(const Program& program, const IdSet& fetched) {
  if (!HasOneOf(program, {"conv2d", "conv2d_input_grad", "conv2d_filter_grad"})) return program;
  return Rewriter::Run(program, fetched, LayoutChange(program));
}

}  // namespace cinn::pass
