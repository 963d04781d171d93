// What a call of a compiled program takes, gives and must satisfy.
#pragma once

#include <vector>

#include "cinn/graph/program.h"
#include "cinn/runtime/plan.h"

namespace cinn::compiler {

struct Signature {
  graph::Variables inputs;
  graph::Variables outputs;
  std::vector<ir::Expr> symbols;  // As in a Plan.
  std::vector<runtime::Requirement> requirements;
  /// The positions, among the inputs and then the outputs, of the pairs of floats that the caller
  /// sees as complex numbers.
  graph::Ints complex;
};

/// Checks that `program` can compute `outputs` from `feeds`. It reads the ops as the user wrote
/// them, so that a failed requirement names one of those.
Signature SignatureOf(const graph::Program& program, const graph::Variables& feeds,
                      const graph::Variables& outputs);

/// `program` with a `require` op for each requirement that a call cannot check as it begins: those
/// on run-time symbols, and those of regions, which hold only if the region runs.
graph::Program WithRequirements(const graph::Program& program, const Signature& signature);
/// Replaces the complex values of both by real ones.
void SplitComplex(graph::Program& program, Signature& signature);
/// Adds the symbols that passes have defined in `program`.
void AddNewSymbols(const graph::Program& program, Signature& signature);
/// What the `require` ops of `program` itself demand.
std::vector<runtime::Requirement> RequiredIn(const graph::Program& program);

}  // namespace cinn::compiler
