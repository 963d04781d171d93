// The loop IR: statements over scalar expressions. Inside a vector loop, whatever depends on the
// loop's axis has one value for each lane.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cinn/ir/dim.h"
#include "cinn/ir/expr.h"

namespace cinn::ir {

struct Stmt;
using Block = std::vector<Stmt>;

/// for (var = begin; var < end; var += step).
struct For {
  Expr var;
  Dim begin;
  Dim end;
  Dim step = 1;
  int lanes = 1;        // Above 1, an iteration covers [var, var + lanes).
  bool masked = false;  // Lanes at or past `end` are idle.
  Block body;
  bool unrolled = false;  // Wholly. Its bounds are constants, and its step is 1.
};

/// Computes `value` here, for the rest of the block. If `var` is defined, it names the value.
struct Let {
  Expr var;
  Expr value;
};

struct Store {
  int buffer;
  Expr offset;
  Expr value;
  /// If this is defined and holds, the address is a multiple of 16 and the cache is bypassed.
  Expr streams;
};

/// buffer[offset] = combiner(buffer[offset], value).
struct Update {
  int buffer;
  Expr offset;
  IrNodeTy combiner;
  Expr value;
};

/// A register of `lanes` running results, which start at the combiner's identity.
struct DeclareAccumulator {
  Expr var;
  IrNodeTy combiner;
  int lanes;
};

/// Combines the active lanes of `value` into an accumulator. Here, in a Store and in an Update,
/// `value` may itself be an accumulator, and is cast to the type of its destination. A kProduct
/// in a loop of the accumulator's lanes is one multiply-add.
struct Accumulate {
  Expr var;
  Expr value;
};

/// Inside a vector loop: reads `source` in as many rows as there are lanes, from `row` on, and
/// stores that square transposed, idle lanes too.
struct TransposeBlock {
  Expr source;
  Expr row;
  Dim rows;  // Those that exist. The last is repeated to fill the square.
  int buffer;
  Expr offset;  // Contiguous along `row`.
};

/// Asks for the cache lines of a load that will come later. Never faults.
struct Prefetch {
  Expr load;
};

struct Stmt : std::variant<For, Let, Store, Update, DeclareAccumulator, Accumulate, TransposeBlock,
                           Prefetch> {
  using variant::variant;

  template <class Visitor>
  void Visit(Visitor&& visitor) const {
    std::visit(std::forward<Visitor>(visitor), static_cast<const variant&>(*this));
  }
};

/// Pseudo-code, for people.
std::string BlockStr(const Block& block);

/// One line for each value under `roots` that several others use, and then one for each root, so
/// that the text is as long as the graph and not as the tree.
std::string SharedStr(const std::vector<Expr>& roots, const std::vector<std::string>& labels);

}  // namespace cinn::ir
