#include "cinn/graph/binary_form.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cinn/common/limits.h"
#include "cinn/graph/builder.h"
#include "cinn/graph/op.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

using ir::IrNodeTy;

static_assert(std::endian::native == std::endian::little);

/// A formula's node is stored as its position here. Files hold these, so the order is fixed.
constexpr std::array kFormulaNodes = {IrNodeTy::IntImm,   IrNodeTy::Var,      IrNodeTy::Sum,
                                      IrNodeTy::Product,  IrNodeTy::IndexDiv, IrNodeTy::IndexMod,
                                      IrNodeTy::IndexMin, IrNodeTy::IndexMax};
constexpr int64_t kRunTimeSymbol = kFormulaNodes.size();

enum Range : uint8_t { kSize, kLimitedSize, kSigned, kRanges };

}  // namespace

void Encoder::Write(int64_t number) { bytes.append(reinterpret_cast<char*>(&number), 8); }

void Encoder::Write(const std::string& text) {
  Write(std::ssize(text));
  bytes += text;
}

void Encoder::Write(double value) { Write(std::bit_cast<int64_t>(value)); }

void Encoder::Write(const Scalar& value) {
  Write(value.type());
  Write(static_cast<int64_t>(value.ToBits(value.type())));
}

void Encoder::Write(const Dim& size) {
  if (!size.is_constant()) return WriteFormula(size.expr());
  Write(int64_t{0});
  Write(size.constant());
}

void Encoder::Write(const ir::Expr& defined_symbol) {
  const std::optional<Dim> limit = LimitOf(defined_symbol);
  Write(defined_symbol.name());
  Write(int64_t{limit ? kLimitedSize : IsSignedSymbol(defined_symbol) ? kSigned : kSize});
  if (limit) Write(*limit);
}

void Encoder::WriteFormula(const ir::Expr& node) {
  Write(IsRunTimeSymbol(node)
            ? kRunTimeSymbol
            : std::ranges::find(kFormulaNodes, node.node_type()) - kFormulaNodes.begin());
  if (node.is_constant()) return Write(node.payload());
  if (node.is(IrNodeTy::Var)) return Write(node.name());
  Write(std::ssize(node.operands()));
  for (const ir::Expr& operand : node.operands()) WriteFormula(operand);
}

void Encoder::Write(const TensorType& type) {
  Write(type.type);
  Write(type.shape);
}

void Encoder::Write(const Tensor& tensor) {
  const auto [entry, is_new] =
      positions_.try_emplace({tensor.data(), tensor.bytes()}, std::ssize(tensors));
  if (is_new) tensors.push_back(tensor);
  Write(tensor.type());
  Write(tensor.shape());
  Write(entry->second);
}

void Encoder::Write(const Attribute& attribute) {
  Write(std::string(attribute.name));
  std::visit([&](const auto& value) { Write(value); }, attribute.value);
}

void Encoder::Write(const Instruction& op) {
  Write(std::string(op->op_type()));
  Write(op->inputs);
  Write(op->symbols);
  Write(op->regions);
  Write(op->attributes);
  Write(op->outputs);
  // A file's folders would tell about the author's machine. A node's name may have slashes too.
  const std::string& place = op->origin.file;
  Write(op->origin.line == 0 ? place : place.substr(place.find_last_of('/') + 1));
  Write(int64_t{op->origin.line});
}

void Encoder::Write(const Program& program) {
  Write(std::ssize(program.GetInputs()));
  for (const Variable& input : program.GetInputs()) {
    Write(input.id());
    Write(*input);
  }
  Write(program.instructions());
  Write(program.outputs());
}

std::string_view Decoder::Take(int64_t count) {
  if (count > std::ssize(bytes_)) throw ValueError("expected ", count, " more bytes");
  return std::exchange(bytes_, bytes_.substr(count)).substr(0, count);
}

void Decoder::ExpectEnd() const {
  if (!bytes_.empty()) throw ValueError("expected the end, got ", bytes_.size(), " more bytes");
}

void Decoder::Read(int64_t& number) { std::memcpy(&number, Take(8).data(), 8); }

int64_t Decoder::Below(int64_t end) {
  const auto number = Next<int64_t>();
  if (number < 0 || number >= end)
    throw ValueError("expected a number in [0, ", end, "), got ", number);
  return number;
}

void Decoder::Read(std::string& text) { text = Take(Count()); }

void Decoder::Read(double& value) { value = std::bit_cast<double>(Next<int64_t>()); }

void Decoder::Read(Scalar& value) {
  const Type type = common::TypeOf(Next<std::string>());
  value = Scalar::FromBits(Next<int64_t>(), type);
}

void Decoder::Read(Type& type) {
  const auto name = Next<std::string>();
  type = name == Type().str() ? Type() : common::TypeOf(name);
}

void Decoder::Read(TensorType& type) {
  Read(type.type);
  Read(type.shape);
}

void Decoder::Read(Tensor& tensor) {
  const auto type = Next<Type>();
  auto shape = Next<Ints>();
  const Tensor& data = tensors_[Below(std::ssize(tensors_))];
  tensor = {type, std::move(shape), data.data(), data.owner()};
  if (tensor.bytes() != data.bytes())
    throw ValueError("expected ", tensor.bytes(), " bytes for ", tensor, ", got ", data.bytes());
}

// Nothing is simplified, so sizes that were equal still are.
Dim Decoder::ReadFormula(int depth) {
  // A requirement is a formula over sizes that are within the limit.
  if (depth > 2 * limits::kFormulaDepth) throw ValueError("a size's formula nests too deep");
  const int64_t number = Below(kRunTimeSymbol + 1);
  if (number == kRunTimeSymbol) return Dim::Of(FindRunTimeSymbol(symbols_, Next<std::string>()));
  const IrNodeTy kind = kFormulaNodes[number];
  if (kind == IrNodeTy::IntImm) return Next<int64_t>();
  if (kind == IrNodeTy::Var) return Dim::Symbol(Next<std::string>());
  int64_t count = Count();
  if (kind == IrNodeTy::Sum || kind == IrNodeTy::Product) {
    Dim total = kind == IrNodeTy::Sum ? 0 : 1;
    for (; count > 0; --count)
      total =
          kind == IrNodeTy::Sum ? total + ReadFormula(depth + 1) : total * ReadFormula(depth + 1);
    return total;
  }
  const Dim a = ReadFormula(depth + 1);
  const Dim b = ReadFormula(depth + 1);
  const bool divides = kind == IrNodeTy::IndexDiv || kind == IrNodeTy::IndexMod;
  if (count != 2 || (b.is_constant() && (a.is_constant() || (divides && b.constant() < 1))))
    throw ValueError("expected a size's formula in its normal form");
  return Dim::Of(ir::Expr::Make(kind, Int(64), {a.expr(), b.expr()}));
}

Attributes Decoder::ReadAttributes(const OpDef& def) {
  Attributes attributes;
  for (int64_t count = Count(); count > 0; --count) {
    attributes.push_back(def.Declared(Next<std::string>()));
    std::visit([&](auto& value) { Read(value); }, attributes.back().value);
  }
  return attributes;
}

void Decoder::Read(ir::Expr& defined_symbol) {
  auto name = Next<std::string>();
  const int64_t range = Below(kRanges);
  const auto limit = range == kLimitedSize ? std::optional(Next<Dim>()) : std::nullopt;
  defined_symbol = symbols_.emplace_back(range == kSigned ? ir::RunTimeInteger(std::move(name))
                                                          : RunTimeSize(std::move(name), limit));
}

Variables Decoder::ReadVariables(const Builder& builder) {
  Variables variables;
  for (const std::string& id : Next<std::vector<std::string>>())
    variables.push_back(builder.Named(id));
  return variables;
}

void Decoder::ReadOp(Builder& builder, size_t nesting) {
  const auto name = Next<std::string>();
  Operation op{&dialect_.find(name), ReadVariables(builder)};
  if (version_ > 1) {
    Read(op.symbols);
    for (int64_t count = Count(); count > 0; --count)
      op.regions.push_back(ReadProgram(nesting + 1));
  }
  op.attributes = ReadAttributes(*op.def);
  const auto ids = Next<std::vector<std::string>>();
  op.origin = {Next<std::string>(), static_cast<int>(Next<int64_t>())};
  if (dialect_.append != nullptr) return dialect_.append(builder, std::move(op), ids);
  builder.Append(std::move(op), ids);
}

Program Decoder::ReadProgram(size_t nesting) {
  CheckNesting(nesting);
  Builder builder;
  for (int64_t count = Count(); count > 0; --count) {
    auto id = Next<std::string>();
    auto [type, shape] = Next<TensorType>();
    builder.CreateInput(type, std::move(shape), std::move(id));
  }
  for (int64_t count = Count(); count > 0; --count) ReadOp(builder, nesting);
  return builder.Build(version_ == 1 ? Variables() : ReadVariables(builder));
}

}  // namespace cinn::graph
