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

}  // namespace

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
