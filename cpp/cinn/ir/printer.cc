// Expressions and statements as text.
#include <array>
#include <cstdio>
#include <unordered_map>

#include "cinn/common/text.h"
#include "cinn/ir/build.h"
#include "cinn/ir/stmt.h"
#include "cinn/ir/symbol.h"
#include "cinn/ir/walk.h"

namespace cinn::ir {
namespace {

using Names = std::unordered_map<Expr, std::string>;

/// What goes before, between and after a node's operands.
struct Punctuation {
  std::string open;
  std::string separator = ", ";
  std::string close = ")";
};

std::string_view SpellingOf(IrNodeTy kind) {
  static constexpr std::array kFromAdd = {"+",  "-",  "*",  "/",  "%", "min", "max",
                                          "==", "!=", "<",  "<=", ">", ">=",  "&",
                                          "|",  "^",  "<<", ">>", "-", "~",   "select"};
  return kFromAdd.at(static_cast<size_t>(kind) - static_cast<size_t>(IrNodeTy::Add));
}

std::string ConstantStr(const Expr& constant) {
  if (constant.type() != Float(32)) return constant.constant().str();
  std::array<char, 32> text{};
  const int length =
      std::snprintf(text.data(), text.size(), "%#.9gf", constant.constant().as<double>());
  return {text.data(), static_cast<size_t>(length)};
}

/// The whole text of a node that is not printed operand by operand; else empty.
std::string LeafStr(const Expr& node) {
  if (node.is_constant()) return ConstantStr(node);
  const auto dim = [&](size_t i) { return Dim::Of(node.operand(i)); };
  switch (node.node_type()) {
    case IrNodeTy::StringImm: return Quote(node.name());
    case IrNodeTy::Var: return IsRunTimeSymbol(node) ? "$" + QuoteName(node.name()) : node.name();
    case IrNodeTy::Axis: return Str("i", node.payload());
    case IrNodeTy::Sum:
    case IrNodeTy::Product: return Dim::Of(node).str();
    case IrNodeTy::IndexDiv: return Str("floordiv(", dim(0), ", ", dim(1), ")");
    case IrNodeTy::IndexMod: return Str("mod(", dim(0), ", ", dim(1), ")");
    case IrNodeTy::IndexMin: return Str("min(", dim(0), ", ", dim(1), ")");
    case IrNodeTy::IndexMax: return Str("max(", dim(0), ", ", dim(1), ")");
    default: return "";
  }
}

Punctuation PunctuationOf(const Expr& node) {
  switch (node.node_type()) {
    case IrNodeTy::Min:
    case IrNodeTy::Max:
    case IrNodeTy::Minus:
    case IrNodeTy::Not:
    case IrNodeTy::Select: return {Str(SpellingOf(node.node_type()), "(")};
    case IrNodeTy::Cast: return {Str(node.type(), "(")};
    case IrNodeTy::Bitcast: return {Str("bitcast<", node.type(), ">(")};
    case IrNodeTy::Call:
      if (!node.name().empty()) return {node.name() + "("};
      return {Str(
          BuiltinOf(node) == Builtin::kConvert ? node.type().str() : NameOf(BuiltinOf(node)), "(")};
    case IrNodeTy::Rare: return {Str("rarely<", NameOf(BuiltinOf(node)), ">(")};
    case IrNodeTy::Load: return {Str("b", node.payload(), "["), " if ", "]"};
    case IrNodeTy::Reduce: return {Str("reduce<", SpellingOf(CombinerOf(node)), ">(")};
    case IrNodeTy::After: return {"after("};
    case IrNodeTy::Guarded: return {"only_if("};
    case IrNodeTy::IndexNegative: return {"(", "", " < 0)"};
    case IrNodeTy::CheckedIndex: return {"checked("};
    default: return {"(", Str(" ", SpellingOf(node.node_type()), " ")};
  }
}

/// Prints `root` in full, and the nodes under it by name where they have one.
std::string ExprStr(const Expr& root, const Names& names) {
  std::string text;
  std::vector<std::variant<Expr, std::string>> pending = {root};
  while (!pending.empty()) {
    const auto item = std::move(pending.back());
    pending.pop_back();
    const Expr* node = std::get_if<Expr>(&item);
    if (node == nullptr) {
      text += std::get<std::string>(item);
    } else if (*node != root && names.contains(*node)) {
      text += names.at(*node);
    } else if (const std::string leaf = LeafStr(*node); !leaf.empty() || node->operands().empty()) {
      text += leaf;
    } else {
      const Punctuation punctuation = PunctuationOf(*node);
      const bool unguarded = node->is(IrNodeTy::Load) && node->operand(1).is_true();
      text += punctuation.open;
      pending.emplace_back(punctuation.close);
      for (size_t i = unguarded ? 1 : node->operands().size(); i-- > 0;) {
        pending.emplace_back(node->operand(i));
        if (i > 0) pending.emplace_back(punctuation.separator);
      }
    }
  }
  return text;
}

class BlockPrinter {
 public:
  std::string Text() && { return std::move(text_); }

  void Print(const Block& block) {
    const Names outer = names_;
    for (const Stmt& stmt : block) stmt.Visit(*this);
    names_ = outer;
  }

  /// Gives a line and a name to each value under `roots` that is used more than once.
  void NameShared(const std::vector<Expr>& roots) {
    const auto known = [&](const Expr& node) {
      return names_.contains(node) || !LeafStr(node).empty();
    };
    const std::vector<Expr> nodes = PostOrder(roots, known);
    std::unordered_map<Expr, int> uses;
    for (const Expr& node : nodes) {
      for (const Expr& operand : node.operands()) ++uses[operand];
    }
    for (const Expr& node : nodes) {
      if (uses[node] > 1 && !known(node)) Define(node, Str("t", temporaries_++));
    }
  }

  std::string Value(const Expr& value) {
    NameShared({value});
    return names_.contains(value) ? names_.at(value) : ExprStr(value, names_);
  }

  void Line(const std::string& line) { text_ += Str(indent_, line, "\n"); }

  void operator()(const For& loop) {
    Line(Str("for ", loop.var, " in [", loop.begin, ", ", loop.end, ")",
             loop.step == 1 ? "" : Str(" step ", loop.step),
             loop.lanes == 1 ? "" : Str(" lanes ", loop.lanes), loop.masked ? " masked:" : ":"));
    indent_ += "  ";
    Print(loop.body);
    indent_.resize(indent_.size() - 2);
  }
  void operator()(const Let& let) {
    if (let.var.defined()) return Line(Str(let.var, " = ", Value(let.value)));
    NameShared({let.value});
    if (!names_.contains(let.value)) Define(let.value, Str("t", temporaries_++));
  }
  void operator()(const Store& store) {
    Line(Str("b", store.buffer, "[", store.offset, "] = ", Value(store.value),
             store.streams.defined() ? Str("  # streaming if ", Value(store.streams)) : ""));
  }
  void operator()(const Update& update) {
    Line(Str("b", update.buffer, "[", update.offset, "] ", SpellingOf(update.combiner), "= ",
             Value(update.value)));
  }
  void operator()(const DeclareAccumulator& declare) {
    Line(Str(declare.var, " = accumulator<", SpellingOf(declare.combiner), "> lanes ",
             declare.lanes));
  }
  void operator()(const Accumulate& accumulate) {
    Line(Str(accumulate.var, " <- ", Value(accumulate.value)));
  }
  void operator()(const TransposeBlock& block) {
    Line(Str("b", block.buffer, "[", block.offset, "] = transpose(", block.source, ", ", block.row,
             ")"));
  }
  void operator()(const Prefetch& prefetch) { Line(Str("prefetch ", prefetch.load)); }

 private:
  void Define(const Expr& value, const std::string& name) {
    Line(Str(name, " = ", ExprStr(value, names_)));
    names_.emplace(value, name);
  }

  std::string text_;
  std::string indent_;
  Names names_;
  int temporaries_ = 0;
};

}  // namespace

std::string_view NameOf(Builtin function) {
  static constexpr std::array kNames = {"sqrt",
                                        "abs",
                                        "floor",
                                        "ceil",
                                        "trunc",
                                        "rint",
                                        "muladd",
                                        "clz",
                                        "popc",
                                        "dot",
                                        "short_dot",
                                        "native_dot",
                                        "product",
                                        "convert",
                                        "round_away",
                                        "trunc_divide",
                                        "trunc_remainder",
                                        "floor_divide",
                                        "remainder",
                                        "shift_left",
                                        "shift_right",
                                        "join_bytes",
                                        "exp",
                                        "exp2",
                                        "expm1",
                                        "log",
                                        "log2",
                                        "log10",
                                        "log1p",
                                        "pow",
                                        "cbrt",
                                        "hypot",
                                        "erf",
                                        "sin",
                                        "cos",
                                        "tan",
                                        "asin",
                                        "acos",
                                        "atan",
                                        "atan2",
                                        "sinh",
                                        "cosh",
                                        "tanh",
                                        "asinh",
                                        "acosh",
                                        "atanh",
                                        "falling_exp",
                                        "rising_exp",
                                        "fmod",
                                        "integer_pow",
                                        "bad_index"};
  static_assert(kNames.size() == static_cast<size_t>(Builtin::kBadIndex) + 1);
  return kNames[static_cast<size_t>(function)];
}

std::string Expr::str() const { return defined() ? ExprStr(*this, {}) : "undefined"; }

std::string BlockStr(const Block& block) {
  BlockPrinter printer;
  printer.Print(block);
  return std::move(printer).Text();
}

std::string SharedStr(const std::vector<Expr>& roots, const std::vector<std::string>& labels) {
  BlockPrinter printer;
  printer.NameShared(roots);
  for (size_t i = 0; i < roots.size(); ++i)
    printer.Line(Str(labels[i], " = ", printer.Value(roots[i])));
  return std::move(printer).Text();
}

}  // namespace cinn::ir
