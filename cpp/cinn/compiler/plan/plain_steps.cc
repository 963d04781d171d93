#include "cinn/compiler/plan/plain_steps.h"

#include <algorithm>

#include "cinn/graph/op.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using graph::Operation;
using runtime::Plan;

AddLaunches Assertion(const Operation& op) {
  return [message = op[graph::attr::kMessage]](const std::vector<int>& buffers, PlanBuilder& plan) {
    plan.AddStep(Plan::Assert{buffers[0], message}, buffers);
  };
}

AddLaunches ReadingSize(const Operation& op) {
  return [symbol = op.symbols[0]](const std::vector<int>& buffers, PlanBuilder& plan) {
    plan.AddStep(Plan::ReadSize{buffers[0], plan.NumberOf(symbol)}, buffers);
  };
}

void Memcpy(const std::vector<int>& buffers, PlanBuilder& plan) {
  plan.AddStep(Plan::Copy{buffers[0], buffers[1]}, buffers);
}

/// `sizes` are the byte, and how many to set.
void SetBytes(void* const* buffers, const int64_t* sizes, void* /*scratch*/,
              runtime::CallContext* /*context*/, int64_t /*begin*/, int64_t /*end*/) {
  std::fill_n(static_cast<uint8_t*>(buffers[0]), sizes[1], static_cast<uint8_t>(sizes[0]));
}

/// Empty unless the bytes of the value are all alike.
AddLaunches Memset(const Operation& fill) {
  const Type type = fill.output().type();
  const uint64_t bits = fill[graph::attr::kValue].ToBits(type);
  const auto byte = static_cast<uint8_t>(bits);
  for (int i = 1; i < type.bytes(); ++i) {
    if (static_cast<uint8_t>(bits >> (8 * i)) != byte) return {};
  }
  const Shape sizes = {byte, ElementCount(fill.output().shape()) * type.bytes()};
  return [sizes](const std::vector<int>& buffers, PlanBuilder& plan) {
    plan.AddStep(Plan::Launch{.function = SetBytes, .buffers = buffers, .tasks = 1, .sizes = sizes},
                 buffers);
  };
}

/// `sizes` are the bytes of a row of the operand, and of the result. Each task is a row.
void LengthenRows(void* const* buffers, const int64_t* sizes, void* /*scratch*/,
                  runtime::CallContext* /*context*/, int64_t begin, int64_t end) {
  const auto* const from = static_cast<const char*>(buffers[0]);
  auto* const to = static_cast<char*>(buffers[1]);
  const int64_t kept = std::min(sizes[0], sizes[1]);
  for (int64_t row = begin; row < end && from != to; ++row)
    std::fill_n(std::copy_n(from + row * sizes[0], kept, to + row * sizes[1]), sizes[1] - kept, 0);
}

}  // namespace

AddLaunches AsLengthening(const fusion::Group& group, const graph::Variables& inputs,
                          KernelReport& report) {
  using namespace graph::attr;
  const Operation& op = *group.ops[0];
  if (group.ops.size() != 1 || op.op_type() != "pad" || op[kMode] != "constant") return {};
  const graph::Variable& x = op.inputs[0];
  const Shape& after = op[kAfter];
  const auto axis = std::ranges::find_if(after, [](const Dim& amount) { return amount != 0; });
  if (std::ranges::count(inputs, x.id(), &graph::Variable::id) == 0 ||
      std::ranges::count(op[kBefore], 0) != x.rank() ||
      std::ranges::count(after, 0) != x.rank() - 1 || axis->is_constant() ||
      op[kValue].ToBits(x.type()) != 0)
    return {};
  const auto outer = static_cast<size_t>(axis - after.begin());
  const auto row_bytes = [&](const Shape& shape) {
    return ElementCount(std::span(shape).subspan(outer)) * x.type().bytes();
  };
  const Dim rows = ElementCount(std::span(x.shape()).first(outer));
  const Shape sizes = {row_bytes(x.shape()), row_bytes(op.output().shape())};
  // With nothing to append, the step most likely runs in place, and should wake no thread.
  const Dim work = rows * sizes[1] * ir::Min(ir::Max(*axis, 0), 1);
  report.schedule = "copy with room, unless the result is the input's own array";
  return [=](const std::vector<int>& buffers, PlanBuilder& plan) {
    plan.AddStep(Plan::Launch{LengthenRows, buffers, rows, 0, work, sizes}, buffers);
  };
}

AddLaunches AsPlainStep(const fusion::Group& group, const Target& target, bool uses_memcpy,
                        KernelReport& report) {
  const Operation& op = *group.ops[0];
  if (op.op_type() == "assert_true") return Assertion(op);
  if (op.op_type() == "read_size") return ReadingSize(op);
  if (!uses_memcpy || group.ops.size() != 1) return {};
  if (op.def->is_reshape) {
    report.schedule = "memcpy";
    return Memcpy;
  }
  // On a GPU, a memset is a kernel like the fill's own.
  if (!op.def->is_fill || target.arch == Target::Arch::NVGPU) return {};
  AddLaunches step = Memset(op);
  if (step) report.schedule = "memset";
  return step;
}

}  // namespace cinn::compiler
