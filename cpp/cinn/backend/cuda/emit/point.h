// What a thread does at one position of a loop nest: its loads, arithmetic and stores.
#pragma once

#include <string>
#include <vector>

#include "cinn/backend/cuda/emit/writer.h"

namespace cinn::backend::cuda {

/// The name of an element's number within a vector.
inline constexpr std::string_view kLane = "k";

/// The axis that counts the whole vectors along `axis`.
inline Expr InVectors(const Expr& axis, int vector) {
  return ir::MakeAxis(static_cast<int>(axis.payload()), FloorDiv(ExtentOf(axis), vector));
}

/// The same actions in instructions alone, after `replacements`.
std::vector<Action> Expanded(std::vector<Action> actions, const ir::ExprMap& replacements = {});

/// `lane`, if defined, is the axis within a vector. Where `condition` fails, the thread stands in
/// for another, and so must neither store nor add to a reduction.
void WritePoint(Writer& out, const std::vector<Action>& actions, const Expr& lane,
                const std::string& condition);

}  // namespace cinn::backend::cuda
