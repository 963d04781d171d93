#include "cinn/backend/cpu/loops/lane_loop.h"

#include <algorithm>
#include <cmath>

#include "cinn/backend/cpu/loops/unrolling.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using ir::IrNodeTy;
using runtime::Plan;

/// A gather or a scatter costs about this many scalar operations for each element, and pays off
/// only beside enough arithmetic.
constexpr double kGatherWork = 5;
/// The steps of an inner loop count this many times.
constexpr double kInnerWeight = 8;

/// What computing `node` in lanes saves, in scalar operations.
double GainOf(const Expr& node) {
  // No vector unit divides integers, so each lane is taken out and divided, idle or not.
  constexpr double kDivisionWork = 200;
  if (node.axes() == 0) return 0;
  const bool divides = node.is(IrNodeTy::IndexDiv) || node.is(IrNodeTy::IndexMod) ||
                       (node.is(IrNodeTy::Div) && node.type().is_integer());
  if (!divides) return kernel::WorkOf(node);
  return node.operand(1).is_constant() ? -kGatherWork : -kDivisionWork;
}

class LaneAnalysis {
 public:
  LaneAnalysis(const Plan& plan, const OutermostLoop& nest, size_t position, int lanes)
      : plan_(plan), nest_(nest), loop_{position, lanes} {}

  std::optional<LaneLoop> Run() && {
    const Plan::Loop& loop = LoopAt(plan_, loop_.position);
    const IndependentLoop& buffers = nest_.independent.at(loop_.position);
    for (const int number : buffers.own) {
      const Plan::Buffer& buffer = plan_.buffers[number];
      if (buffer.has_block || AtWorst(ElementCount(buffer.shape)) > kMostScalars) return {};
      loop_.uses[number] = {plan_.steps.size(), 0};
    }
    for (const auto& [buffer, combiner] : buffers.reductions)
      loop_.uses[buffer] = {0, plan_.steps.size()};
    loop_.axis = ir::MakeAxis(0, CountOf(plan_, loop));
    loop_.symbols[plan_.symbols[loop.counter.value_or(0)]] = loop_.axis;
    for (at_ = loop_.position + 1; at_ <= loop_.position + loop.length; ++at_) {
      while (!inner_ends_.empty() && inner_ends_.back() < at_) inner_ends_.pop_back();
      if (!std::visit([&](const auto& step) { return Add(step); }, plan_.steps[at_])) return {};
    }
    // A bad index ends all lanes at once, which could hide what an earlier iteration raises.
    if (gain_ <= 0 || (calls_host_ && checks_indices_)) return {};
    return std::move(loop_);
  }

 private:
  // Each of these gives whether the step can run in lanes.

  bool Add(const Plan::Loop& loop) {
    inner_ends_.push_back(at_ + loop.length);
    if (!loop.counter) return Tests(loop.test);
    // Its counter is the same in all lanes, even where its limit is not.
    loop_.symbols[plan_.symbols[*loop.counter]] = plan_.symbols[*loop.counter];
    return true;
  }
  bool Add(const Plan::Branch& branch) { return Tests(branch.predicate); }
  bool Add(const Plan::Assert& step) { return Tests(step.buffer); }
  static bool Add(const runtime::Requirement& /*step*/) { return true; }
  bool Add(const Plan::PackedCall& call) {
    calls_host_ = true;
    return call.outputs.empty();
  }
  bool Add(const Plan::ReadSize& step) {
    loop_.symbols[plan_.symbols[step.symbol]] =
        ir::Load(Int(64), -1 - static_cast<int>(step.symbol), loop_.axis);
    return Tests(step.buffer);
  }

  bool Add(const Plan::Copy& copy) {
    const Plan::Buffer& buffer = plan_.buffers[copy.from];
    if (AtWorst(ElementCount(buffer.shape)) > kMostScalars) return false;
    ir::Block body;
    for (int64_t i = 0; i < ElementCount(buffer.shape).constant(); ++i)
      body.emplace_back(ir::Store{1, Dim(i).expr(), ir::Load(buffer.type, 0, Dim(i).expr())});
    return AddStores(body, {copy.from, copy.to});
  }

  bool Add(const Plan::Inlined& /*step*/) {
    const InlinedKernel& kernel = nest_.kernels.at(at_);
    checks_indices_ |= kernel.checks_indices;
    return kernel.is_unrolled && AddStores(kernel.loops.phases[0].body, kernel.buffers);
  }

  static bool Add(const auto& /*step*/) { return false; }

  bool Tests(int buffer) {
    IsInRegisters(buffer);
    return ElementCount(plan_.buffers[buffer].shape) == 1;
  }

  /// It also notes the use.
  bool IsInRegisters(int buffer) {
    const auto found = loop_.uses.find(buffer);
    if (found == loop_.uses.end()) return false;
    found->second = {std::min(found->second.first, at_), std::max(found->second.second, at_)};
    return true;
  }

  bool IsElement(int buffer, const Expr& offset) const {
    return offset.is_constant() && offset.payload() >= 0 &&
           offset.payload() < ElementCount(plan_.buffers[buffer].shape).constant();
  }

  /// What an access to memory saves, in scalar operations.
  double GainOfAccess(const Expr& offset) const {
    if (offset.axes() == 0) return 0;
    return StrideOf(Dim::Of(offset), loop_.axis) == Dim(1) ? 1 : 1 - kGatherWork;
  }

  bool AddStores(const ir::Block& body, const std::vector<int>& buffers) {
    LaneLoop::Stores& step = loop_.stores[at_];
    std::vector<Expr> roots;
    for (const ir::Stmt& statement : body) {
      if (const auto* store = std::get_if<ir::Store>(&statement)) {
        step.stores.push_back({buffers[store->buffer]});
        roots.insert(roots.end(), {store->offset, store->value});
      }
    }
    bool fits = true;
    double gain = 0;
    const auto in_lanes = [&](const Expr& original, const Expr& node) {
      if (!original.is(IrNodeTy::Load) || !node.is(IrNodeTy::Load)) {
        gain += GainOf(node);
        return node;
      }
      const int buffer = buffers[node.payload()];
      const Expr& offset = node.operand(0);
      if (!IsInRegisters(buffer)) {
        step.in_memory.insert(buffer);
        gain += GainOfAccess(offset);
        return ir::Load(node.type(), buffer, offset, node.operand(1));
      }
      fits &= IsElement(buffer, offset);
      Expr vector = ir::Load(node.type(), buffer, (Dim::Of(loop_.axis) + Dim::Of(offset)).expr());
      step.in_registers.emplace_back(vector, offset.payload());
      return vector;
    };
    Revise(roots, in_lanes, loop_.symbols);
    for (size_t i = 0; i < step.stores.size(); ++i) {
      ir::Store& store = step.stores[i];
      store.offset = roots[2 * i];
      store.value = roots[2 * i + 1];
      if (IsInRegisters(store.buffer)) {
        fits &= IsElement(store.buffer, store.offset);
      } else {
        fits &= store.offset.axes() != 0;
        step.in_memory.insert(store.buffer);
        gain += GainOfAccess(store.offset);
      }
    }
    gain_ += gain * std::pow(kInnerWeight, inner_ends_.size());
    return fits;
  }

  const Plan& plan_;
  const OutermostLoop& nest_;
  LaneLoop loop_;
  size_t at_ = 0;
  std::vector<size_t> inner_ends_;  // The last step of each loop that holds the present one.
  double gain_ = 0;
  bool calls_host_ = false;
  bool checks_indices_ = false;
};

}  // namespace

std::optional<LaneLoop> AsLaneLoop(const Plan& plan, const OutermostLoop& nest, size_t position,
                                   int lanes) {
  return LaneAnalysis(plan, nest, position, lanes).Run();
}

}  // namespace cinn::backend::cpu
