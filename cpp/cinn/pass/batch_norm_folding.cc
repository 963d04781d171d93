#include <algorithm>
#include <cmath>

#include "cinn/graph/ops/families.h"
#include "cinn/pass/known_values.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

using namespace graph::attr;

bool RearrangesOrConverts(const Operation& op) {
  return op.inputs.size() == 1 && (op.def->is_view || IsPointwise(op));
}

/// The axis of the weights of `op` that gives the axis `channel` of its result, if there is one.
std::optional<int> WeightAxis(const Operation& op, int channel) {
  const bool is_last = channel == op.output().rank() - 1;
  if (op.op_type() == "conv2d") {
    if (op[kDataFormat].ends_with('C') == is_last) return 0;
  } else if (op.op_type() == "matmul" && is_last && op.inputs[1].rank() >= 2) {
    return static_cast<int>(op.inputs[1].rank()) - (op[kTransB] ? 2 : 1);
  }
  return {};
}

/// If `x` is a value plus a constant for each channel: that value, and the constant leaves `mean`.
Variable WithoutBias(const Rewriter& b, const Variable& x, int channel, Numbers& mean) {
  const Operation* add = b.IsReadOnce(x) ? b.Producer(x, "elementwise_add") : nullptr;
  for (size_t side = 0; add != nullptr && side < 2; ++side) {
    const Variable& bias = add->inputs[side];
    const Variable& other = add->inputs[1 - side];
    const graph::Ints axes = AlignmentIn(*add, bias);
    const auto own = std::ranges::find(axes, channel);
    if (own == axes.end() || other.shape() != x.shape() ||
        bias.shape()[own - axes.begin()] != mean.size() ||
        ElementCount(bias.shape()) != mean.size())
      continue;
    const Numbers numbers = ElementsOf(b, bias);
    if (numbers.empty()) continue;
    std::ranges::transform(mean, numbers, mean.begin(), std::minus());
    return other;
  }
  return x;
}

Variables Fold(Rewriter& b, const Operation& norm) {
  // 16-bit weights would be rounded again, and could overflow.
  if (norm.op_type() != "batch_norm" || norm.output().type().is_half()) return {};
  std::array<Numbers, 4> parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters[i] = ElementsOf(b, norm.inputs[i + 1]);
    if (parameters[i].empty()) return {};
  }
  auto& [factor, shift, mean, variance] = parameters;
  const int channel = norm[kDataLayout] == "NCHW" ? 1 : static_cast<int>(norm.output().rank()) - 1;
  const Variable x = WithoutBias(b, norm.inputs[0], channel, mean);
  const Operation* product = b.IsReadOnce(x) ? b.Producer(x) : nullptr;
  const std::optional<int> axis = product == nullptr ? std::nullopt : WeightAxis(*product, channel);
  if (!axis || ConstantUnder(b, product->inputs[1], RearrangesOrConverts) == nullptr) return {};

  // Larger weights could overflow a sum whose terms cancel. So a factor above 1 leaves a power of
  // two, which is applied last.
  Numbers powers(factor.size(), 1);
  for (size_t c = 0; c < factor.size(); ++c) {
    factor[c] /= std::sqrt(variance[c] + norm[kEpsilon]);
    shift[c] -= mean[c] * factor[c];
    // Infinite weights of both signs would sum to NaN, where the batch norm gives an infinity.
    if (!std::isfinite(static_cast<float>(std::abs(factor[c]) + std::abs(shift[c])))) return {};
    if (std::abs(factor[c]) > 1) powers[c] = std::exp2(std::ceil(std::log2(std::abs(factor[c]))));
    if (std::isinf(static_cast<float>(powers[c]))) return {};
    factor[c] /= powers[c];
    shift[c] /= powers[c];
  }
  const std::string dtype = x.type().str();
  const Variable weights = b.Multiply(product->inputs[1], b.Constant(factor, "", dtype), *axis);
  const Variable scaled = b.Again(*product, {product->inputs[0], weights})[0];
  const Variable shifted = b.Add(scaled, b.Constant(shift, "", dtype), channel);
  if (std::ranges::max(powers) == 1) return {shifted};
  return {b.Multiply(shifted, b.Constant(powers, "", dtype), channel)};
}

}  // namespace

Program BatchNormFolding(const Program& program, const IdSet& fetched) {
  return HasOneOf(program, {"batch_norm"}) ? Rewriter::Run(program, fetched, Fold) : program;
}

}  // namespace cinn::pass
