// The marks are plain text, so that text forms and saved files keep them.
#include "cinn/runtime/failure_text.h"

#include <algorithm>
#include <cctype>

#include "cinn/common/error.h"
#include "cinn/common/scanner.h"
#include "cinn/ir/symbol.h"

namespace cinn::runtime {
namespace {

constexpr char kQuote = '`';
constexpr std::string_view kPlace = "; the op is from ";

/// The value of the formula between the quotes of `quoted`, or else `quoted` itself.
std::string ValueText(std::string_view quoted, std::span<const ir::Expr> symbols,
                      std::span<const int64_t> values) {
  try {
    Scanner scanner(quoted.substr(1, quoted.size() - 2));
    const Dim formula = Dim::Parse(scanner, symbols);
    return scanner.AtEnd() ? Str(Evaluate(formula, symbols, values)) : std::string(quoted);
  } catch (const Error&) {
    return std::string(quoted);
  }
}

}  // namespace

std::string Shown(const Dim& formula) {
  return HasRunTimeSymbols(formula) ? Str(kQuote, formula, kQuote) : formula.str();
}

std::string WithPlace(std::string_view message, std::string_view place) {
  if (message.find(kPlace) != std::string_view::npos) return std::string(message);
  return Str(message, kPlace, place);
}

std::string WithFormulaFor(std::string message, const ir::Expr& symbol, const Dim& formula) {
  const std::string name = symbol.str();
  const std::string replacement = Str("(", formula, ")");
  for (size_t at = message.find(name); at != std::string::npos; at = message.find(name, at + 1)) {
    const auto next = static_cast<unsigned char>(message[at + name.size()]);
    if (std::isalnum(next) != 0 || next == '_') continue;
    message.replace(at, name.size(), replacement);
    at += replacement.size() - 1;
  }
  return message;
}

FailureText FillIn(std::string_view message, std::span<const ir::Expr> symbols,
                   std::span<const int64_t> values) {
  const size_t end = std::min(message.find(kPlace), message.size());
  FailureText text{.place = std::string(message.substr(end))};
  for (std::string_view left = message.substr(0, end);;) {
    const size_t open = std::min(left.find(kQuote), left.size());
    const size_t close = left.find(kQuote, open + 1);
    if (close == std::string_view::npos) {
      text.problem += left;
      return text;
    }
    text.problem += left.substr(0, open);
    text.problem += ValueText(left.substr(open, close + 1 - open), symbols, values);
    left.remove_prefix(close + 1);
  }
}

}  // namespace cinn::runtime
