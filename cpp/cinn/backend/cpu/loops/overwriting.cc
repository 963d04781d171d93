#include "cinn/backend/cpu/loops/overwriting.h"

#include <algorithm>

#include "cinn/ir/walk.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;

/// The values that a statement computes itself, without those of its body.
Expr ValueIn(const ir::Stmt& statement) {
  Expr value;
  statement.Visit([&]<class Kind>(const Kind& own) {
    if constexpr (requires { own.value; }) value = own.value;
    if constexpr (std::same_as<Kind, ir::TransposeBlock>) value = own.source;
  });
  return value;
}

class Overwriting {
 public:
  Overwriting(int input, int output) : input_(input), output_(output) {}

  bool has_stored() const { return has_stored_; }

  /// Gives whether each load of the input is beside the store to the same element.
  bool Prepare(ir::Block& block) {
    bool is_safe = true;
    std::vector<Expr> values;
    Expr offset;
    for (ir::Stmt& statement : block) {
      if (auto* loop = std::get_if<ir::For>(&statement)) is_safe &= Prepare(loop->body);
      if (const Expr value = ValueIn(statement); value.defined()) values.push_back(value);
      auto* store = std::get_if<ir::Store>(&statement);
      if (store != nullptr && store->buffer == output_) {
        is_safe &= !std::exchange(offset, store->offset).defined();
        store->streams = {};
        has_stored_ = true;
      }
    }
    ir::Block loads;
    for (const Expr& node : ir::PostOrder(values)) {
      if (!node.is(ir::IrNodeTy::Load) || node.payload() != input_) continue;
      is_safe &= node.operand(0) == offset;
      loads.emplace_back(ir::Let{{}, node});
    }
    const auto is_store = [](const ir::Stmt& x) { return std::holds_alternative<ir::Store>(x); };
    block.insert(std::ranges::find_if(block, is_store), loads.begin(), loads.end());
    return is_safe;
  }

 private:
  int input_;
  int output_;
  bool has_stored_ = false;
};

}  // namespace

// A phase that ends before the first store may read the input in any way.
bool AllowOverwriting(LoopProgram& program, int input, int output) {
  std::vector<LoopProgram::Phase> phases = program.phases;
  Overwriting overwriting(input, output);
  for (size_t i = 0; i < phases.size(); ++i) {
    const bool is_safe = overwriting.Prepare(phases[i].body);
    if (!overwriting.has_stored()) {
      phases[i] = program.phases[i];
    } else if (!is_safe) {
      return false;
    }
  }
  if (overwriting.has_stored()) program.phases = std::move(phases);
  return overwriting.has_stored();
}

}  // namespace cinn::backend::cpu
