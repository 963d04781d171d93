// The message of a requirement, which is written as a program compiles and filled in when it fails.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cinn/ir/dim.h"

namespace cinn::runtime {

/// Stands for `formula` in a message. A call that fails shows the value of a run-time one.
std::string Shown(const Dim& formula);

/// `message`, with the place of the op that it is about, unless it has one.
std::string WithPlace(std::string_view message, std::string_view place);

/// `message`, with `formula` wherever it names the run-time symbol `symbol`.
std::string WithFormulaFor(std::string message, const ir::Expr& symbol, const Dim& formula);

struct FailureText {
  std::string problem;
  std::string place;  // It goes last. It is empty if the op's place is not known.
};

/// The parts of `message`, with the value of each Shown formula whose symbols are among `symbols`.
FailureText FillIn(std::string_view message, std::span<const ir::Expr> symbols,
                   std::span<const int64_t> values);

}  // namespace cinn::runtime
