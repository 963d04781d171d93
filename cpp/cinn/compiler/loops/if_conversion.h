// If-conversion: both branches run, and the predicate picks among their results.
#pragma once

#include <unordered_set>

#include "cinn/graph/builder.h"

namespace cinn::compiler {

/// Formulas that are known not to be negative, because a `require` has checked them.
using Checked = std::unordered_set<ir::Expr>;

/// `outer`, with those that the ops of `program` itself check.
Checked CheckedIn(const graph::Program& program, Checked outer = {});

/// Whether `op` is an `if` that works on single elements, and that does no harm where it is not
/// taken. It may write and assert, since those can be masked.
bool CanConvert(const graph::Operation& op, const Checked& checked);

/// Whether converting such an `if` is no slower in scalar code.
bool IsCheapToConvert(const graph::Operation& branch);

/// Appends the ops that stand for such an `if`, and gives its results.
graph::Variables Convert(graph::Builder& b, const graph::Operation& branch);

/// Converts every `if` that can be, whatever it costs.
graph::Program WithoutBranches(const graph::Program& program, const graph::IdSet& fetched,
                               const Checked& outer);

}  // namespace cinn::compiler
