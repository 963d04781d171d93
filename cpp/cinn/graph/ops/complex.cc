// The ops that make and take apart complex numbers, and the list of the others that take them.
// Division and the elementary functions are formulas over the parts, which a front end writes.
#include "cinn/graph/ops/complex.h"

#include <algorithm>

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

bool IsComplex(const Variable& value) { return value.type().is_complex(); }

bool IsPartType(Type type) { return type == Float(32) || type == Float(64); }

void InferComplex(const Operation& op, Inference& out) {
  const Type type = CommonDtype(op.inputs, Takes::kFloats);
  if (!IsPartType(type)) throw TypeError("expected float32 or float64, got ", type);
  CheckShape("an imaginary part", op.inputs[1], op.inputs[0].shape());
  out.Result(common::Complex(2 * type.bits()), op.inputs[0].shape());
}

void InferPart(const Operation& op, Inference& out) {
  const Variable& z = op.inputs[0];
  if (!z.type().is_complex()) throw TypeError("expected a complex dtype, got ", z.type());
  out.Result(PartType(z.type()), z.shape());
}

void Mark(OpTable& table, OnComplex rule, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names)
    std::ranges::find(table, name, &OpDef::name)->on_complex = rule;
}

}  // namespace

void CheckComplex(const Operation& op, Type type) {
  if (!type.is_complex()) return;
  if (op.def->on_complex == OnComplex::kRefuses)
    throw TypeError("expected a real dtype, got ", type);
  const bool combines = op.def->overwrites != nullptr && op.FindAttr(kMode.name) != nullptr;
  if (combines && op[kMode] != "assign" && op[kMode] != "add")
    throw TypeError("expected a real dtype for the mode ", Quote(op[kMode]), ", got ", type);
}

bool TouchesComplex(const Operation& op) {
  bool found = false;
  ForEachOp(op, [&](const Operation& inner) {
    found |= std::ranges::any_of(inner.inputs, IsComplex) ||
             std::ranges::any_of(inner.outputs, IsComplex);
  });
  return found;
}

bool TouchesComplex(const Program& program) {
  return std::ranges::any_of(program.GetInputs(), IsComplex) ||
         std::ranges::any_of(program.instructions(),
                             [](const Instruction& op) { return TouchesComplex(*op); });
}

void ExpectNoComplex(const Program& program) {
  if (TouchesComplex(program))
    throw TypeError(
        "expected a program of real dtypes, since only a whole compile takes complex ones");
}

TensorType PairsOf(const TensorType& complex) {
  TensorType pairs{PartType(complex.type), complex.shape};
  pairs.shape.emplace_back(2);
  return pairs;
}

void CheckPairs(std::span<const TensorType> types, const Ints& positions) {
  int64_t last = -1;
  for (const int64_t i : positions) {
    const bool fits = i > std::exchange(last, i) && i < std::ssize(types) &&
                      IsPartType(types[i].type) && types[i].rank() > 0 &&
                      types[i].shape.back() == 2;
    if (!fits)
      throw ValueError("expected the positions of pairs of floats, got ", ListStr(positions));
  }
}

void AddComplex(OpTable& table) {
  table.push_back({.name = "complex", .operands = 2, .infer = InferComplex});
  table.push_back({.name = "real", .infer = InferPart});
  table.push_back({.name = "imag", .infer = InferPart});
  Mark(table, OnComplex::kOwnRule,
       {"complex", "real", "imag", "cast", "bitcast_convert", "assign_value", "call_packed", "for",
        "while", "if", "map"});
  Mark(table, OnComplex::kProduct, {"elementwise_mul", "contract"});
  Mark(table, OnComplex::kEachPart,
       {"fill_constant",   "identity",     "reshape",   "ensure_shape",
        "squeeze",         "expand_dims",  "transpose", "broadcast_to",
        "reverse",         "repeat",       "tile",      "concat",
        "split",           "pad",          "windows",   "slice",
        "slice_assign",    "strided_view", "update",    "take",
        "take_along_axis", "gather_nd",    "scatter",   "scatter_assign",
        "scatter_add",     "select",       "negative",  "elementwise_add",
        "subtract",        "reduce_sum",   "cumsum"});
}

}  // namespace cinn::graph::ops
