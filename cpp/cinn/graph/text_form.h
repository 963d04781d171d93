// The text form of a program, one statement to a line:
//
//   x = input() : float32[8, n]
//   y = reduce_sum(x) {dim=[1], keep_dim=true} : float32[8, 1]
//
// Attributes at their defaults are left out. When parsing, an op's types may be left out too.
#pragma once

#include <string>

#include "cinn/graph/program.h"

namespace cinn::graph {

/// The inverse of Program::str.
Program ParseProgram(std::string_view text, OpFinder find);

/// Two values of one attribute are equal if their texts are.
std::string AttrStr(const AttrValue& value);

}  // namespace cinn::graph
