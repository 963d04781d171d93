// The reverse sweep over a program or a region: from its last op to its first, each passes the
// gradients of its results on to its operands.
#pragma once

#include <unordered_map>

#include "cinn/graph/gradients/adjoint.h"
#include "cinn/pass/gradients/activity.h"
#include "cinn/pass/gradients/gradients.h"
#include "cinn/pass/gradients/primals.h"

namespace cinn::pass {

class Sweep {
 public:
  /// What the sweeps over a program and its regions share.
  struct Context {
    graph::Builder& b;
    const HostRule& host_rule;
    const Activity& activity;
  };

  /// `repeats` says that the ops are in a loop.
  Sweep(const Context& context, const graph::Program& program, Primals& primals, bool repeats)
      : context(context), program(program), primals(primals), repeats(repeats) {}

  graph::Adjoint& AdjointOf(const graph::Variable& value) { return adjoints_[value.id()]; }
  bool IsActive(const graph::Variable& value) const { return context.activity.Has(program, value); }
  void Run();

  const Context context;
  const graph::Program& program;
  Primals& primals;
  const bool repeats;

 private:
  void ApplyRule(const graph::Operation& op);
  void Expand(const graph::Operation& op);

  std::unordered_map<std::string, graph::Adjoint> adjoints_;
};

/// The step of `outer` for the loop or the branch at `position`.
void ReverseRegions(Sweep& outer, size_t position);

}  // namespace cinn::pass
