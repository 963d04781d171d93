// Dependence analysis for a loop whose body is any steps, not one kernel.
#pragma once

#include <optional>
#include <vector>

#include "cinn/graph/program.h"

namespace cinn::compiler {

enum class Carried : uint8_t {
  kArray,  // Each iteration writes elements that no other reads or writes.
  kSum,    // An integer that is only added to.
  kMax,    // A number that only a larger one replaces. A float's are magnitudes, so none is -0.
  kMin,
};

/// What each carried value of `loop` is, if it is a `for` whose iterations may run in any order.
/// Their only effects are then checks, and host calls that take nothing and always throw.
std::optional<std::vector<Carried>> IndependenceOf(const graph::Operation& loop);

}  // namespace cinn::compiler
