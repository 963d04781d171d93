#include "cinn/graph/text_form.h"

#include <algorithm>
#include <sstream>

#include "cinn/common/limits.h"
#include "cinn/common/scanner.h"
#include "cinn/graph/op.h"
#include "cinn/graph/program_builder.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

template <class T>
std::string Show(const T& value) {
  return Str(value);
}
template <class T>
std::string Show(const std::vector<T>& items) {
  return ListStr(items);
}
std::string Show(bool value) { return Scalar(value).str(); }
std::string Show(const std::string& text) { return Quote(text); }
std::string Show(const Tensor& tensor) {
  std::string text = Str(tensor, "(");
  const Tensor reals = tensor.AsPairs();
  for (int64_t i = 0; i < reals.size(); ++i) text += Str(i == 0 ? "" : ", ", reals.At(i));
  return text + ")";
}

std::string NamesStr(const Variables& variables) {
  return Join(variables, ", ", [](const Variable& variable) { return QuoteName(variable.id()); });
}

std::string DefinitionStr(const ir::Expr& symbol) {
  const std::optional<Dim> limit = LimitOf(symbol);
  return Str(IsSignedSymbol(symbol) ? "signed " : "", symbol, limit ? Str(" < ", *limit) : "");
}

std::string RegionStr(const Program& region) {
  std::string text = " {\n";
  std::istringstream lines(region.str());
  for (std::string line; std::getline(lines, line);) text += Str("  ", line, "\n");
  return Str(text, "} -> (", NamesStr(region.outputs()), ")");
}

/// Reads one program or region.
class Parser {
 public:
  /// `symbols` are the run-time symbols that have been defined so far.
  Parser(Scanner& scanner, OpFinder find, std::vector<ir::Expr>& symbols, int nesting = 0)
      : scanner_(scanner), find_(find), symbols_(symbols), nesting_(nesting) {}

  Program Parse() {
    while (!scanner_.AtEnd()) {
      // Looking for attributes and types may take the scanner on to the next line.
      const Scanner start = scanner_;
      try {
        Statement();
      } catch (const Error& error) {
        throw Error(error.kind(), Str("line ", start.line(), " of the program: ", error.what()));
      }
    }
    return builder_.Build();
  }

 private:
  void Statement() {
    std::vector<std::string> ids;
    scanner_.ItemsUntil("=", [&] { ids.push_back(scanner_.Name()); });
    const std::string op_type = scanner_.Name();
    Variables operands = Operands();
    const Variables results =
        op_type == "input" && operands.empty() ? Input(ids) : Op(op_type, std::move(operands), ids);
    if (results.size() != ids.size()) {
      throw ValueError(op_type, ": expected ", results.size(), " names, got ", ids.size());
    }
  }

  Variables Operands() {
    Variables operands;
    scanner_.Expect("(");
    scanner_.ItemsUntil(")", [&] { operands.push_back(builder_.Named(scanner_.Name())); });
    return operands;
  }

  Variables Input(const std::vector<std::string>& ids) {
    scanner_.Expect(":");
    TensorType type;
    Read(type);
    return {builder_.CreateInput(type.type, type.shape, ids.empty() ? "" : ids[0])};
  }

  Variables Op(const std::string& op_type, Variables operands,
               const std::vector<std::string>& ids) {
    Operation op{&find_(op_type), std::move(operands)};
    if (scanner_.Accept("[")) scanner_.ItemsUntil("]", [&] { op.symbols.push_back(Definition()); });
    while (std::ssize(op.regions) < op.def->regions) op.regions.push_back(Region());
    if (scanner_.Accept("{")) {
      scanner_.ItemsUntil("}", [&] {
        op.attributes.push_back(op.def->Declared(scanner_.Name()));
        scanner_.Expect("=");
        std::visit([&](auto& value) { Read(value); }, op.attributes.back().value);
      });
    }
    Variables results = builder_.Append(std::move(op), ids);
    if (!scanner_.Accept(":")) return results;
    std::vector<TensorType> stated;
    do Read(stated.emplace_back());
    while (scanner_.Accept(","));
    if (stated != TypesOf(results)) {
      throw ValueError(op_type, " gives ", Join(TypesOf(results)), ", but the text says ",
                       Join(stated));
    }
    return results;
  }

  ir::Expr Definition() {
    const bool is_signed = scanner_.Accept("signed");
    scanner_.Expect("$");
    std::string name = scanner_.Name();
    if (is_signed) return symbols_.emplace_back(ir::RunTimeInteger(std::move(name)));
    std::optional<Dim> limit;
    if (scanner_.Accept("<")) Read(limit.emplace());
    return symbols_.emplace_back(ir::RunTimeSize(std::move(name), limit));
  }

  Program Region() {
    CheckNesting(nesting_ + 1);
    Parser inner(scanner_, find_, symbols_, nesting_ + 1);
    scanner_.Expect("{");
    while (!scanner_.Accept("}")) inner.Statement();
    scanner_.Expect("->");
    return inner.builder_.Build(inner.Operands());
  }

  Scalar ReadScalar(Type wanted, std::string_view description) {
    const Scalar value = Scalar::Parse(scanner_.Literal());
    if (value.type() != wanted) throw ValueError("expected ", description, ", got ", value);
    return value;
  }

  void Read(bool& value) { value = ReadScalar(Bool(), "true or false").as<bool>(); }
  void Read(int64_t& value) { value = ReadScalar(Int(64), "an integer").as<int64_t>(); }
  void Read(double& value) { value = Scalar::Parse(scanner_.Literal()).as<double>(); }
  void Read(Scalar& value) { value = Scalar::Parse(scanner_.Literal()); }
  void Read(std::string& value) { value = scanner_.Name(); }
  void Read(Type& value) { value = common::TypeOf(scanner_.Name()); }
  void Read(Dim& value) { value = Dim::Parse(scanner_, symbols_); }
  void Read(TensorType& value) {
    Read(value.type);
    Read(value.shape);
  }
  void Read(Tensor& value) {
    Type type;
    Ints shape;
    std::vector<Scalar> elements;
    Read(type);
    Read(shape);
    Read(elements, "(", ")");
    if (type.is_complex()) shape.push_back(2);
    value = type.is_complex() ? Tensor::FromScalars(PartType(type), shape, elements).AsComplex()
                              : Tensor::FromScalars(type, shape, elements);
  }
  template <class T>
  void Read(std::vector<T>& items, std::string_view open = "[", std::string_view close = "]") {
    items.clear();
    scanner_.Expect(open);
    scanner_.ItemsUntil(close, [&] { Read(items.emplace_back()); });
  }

  Scanner& scanner_;
  OpFinder find_;
  std::vector<ir::Expr>& symbols_;
  int nesting_;
  ProgramBuilder builder_;
};

}  // namespace

std::string AttrStr(const AttrValue& value) {
  return std::visit([](const auto& content) { return Show(content); }, value);
}

std::string Operation::str() const {
  std::vector<std::string> settings;
  for (size_t i = 0; i < attributes.size(); ++i) {
    const std::string text = AttrStr(attributes[i].value);
    if (text != AttrStr(def->attributes[i].value)) {
      settings.push_back(Str(attributes[i].name, "=", text));
    }
  }
  return Str(NamesStr(outputs), " = ", op_type(), "(", NamesStr(inputs), ")",
             symbols.empty() ? "" : Str(" [", Join(symbols, ", ", DefinitionStr), "]"),
             Join(regions, "", RegionStr), settings.empty() ? "" : Str(" {", Join(settings), "}"),
             outputs.empty() ? "" : " : ", Join(TypesOf(outputs)));
}

std::string Program::str() const {
  std::string text;
  for (const Variable& input : inputs_) {
    text += Str(QuoteName(input.id()), " = input() : ", *input, "\n");
  }
  for (const Instruction& instruction : instructions_) text += Str(*instruction, "\n");
  return text;
}

Program ParseProgram(std::string_view text, OpFinder find) {
  if (text.size() > limits::kProgramBytes) {
    throw ValueError("expected a program's text of at most ", limits::kProgramBytes, " bytes, got ",
                     text.size());
  }
  Scanner scanner(text);
  std::vector<ir::Expr> symbols;
  return Parser(scanner, find, symbols).Parse();
}

}  // namespace cinn::graph
