#include "cinn/graph/op.h"

#include <algorithm>
#include <unordered_map>

#include "cinn/common/interrupt.h"
#include "cinn/graph/batching/batching.h"
#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/complex.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/searches.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {

void Inference::Require(const Dim& non_negative, const std::string& message, ErrorKind kind) {
  if (ir::ProvablyNonNegative(non_negative)) return;
  if (non_negative.is_constant()) throw Error(kind, message);
  requirements.push_back({non_negative, message, kind});
}

void Inference::RequireEqual(const Dim& a, const Dim& b, const std::string& message) {
  Require(a - b, message);
  Require(b - a, message);
}

const Attribute& OpDef::Declared(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  if (found == attributes.end()) {
    throw ValueError(name, ": expected one of the attributes ",
                     ListStr(attributes, &Attribute::name), ", got ", Quote(attribute));
  }
  return *found;
}

const OpTable& CoreOps() {
  using namespace ops;
  static const OpTable* const kTable = NewTable(
      {AddUnary,    AddBinary,      AddElementwise, AddReduce,     AddConstants,    AddShape,
       AddNibbles,  AddWindows,     AddBins,        AddIndexing,   AddScatter,      AddOrder,
       AddSearches, AddContraction, AddSolvers,     AddRandom,     AddControlFlow,  AddSizes,
       AddUpdate,   AddCustom,      AddComplex,     AddBatchRules, AddCoreGradients});
  return *kTable;
}

const OpTable& Layers() {
  using namespace ops;
  static const OpTable* const kTable =
      NewTable({AddMatmul, AddBlockedMatmul, AddConvolution, AddPooling, AddResize, AddNetwork,
                AddBatchRules, AddLayerGradients});
  return *kTable;
}

const OpDef& FindOp(std::string_view name) {
  static const auto* const kByName = [] {
    auto* by_name = new std::unordered_map<std::string_view, const OpDef*>;
    for (const OpTable* table : {&CoreOps(), &Layers()}) {
      for (const OpDef& def : *table) by_name->emplace(def.name, &def);
    }
    return by_name;
  }();
  const auto found = kByName->find(name);
  if (found == kByName->end()) {
    throw ValueError("unknown op ", Quote(name), "; the ops are ",
                     Join(CoreOps(), ", ", &OpDef::name), ", ", Join(Layers(), ", ", &OpDef::name));
  }
  return *found->second;
}

std::vector<Overwrite> OverwritesOf(const Operation& op) {
  return op.def->overwrites == nullptr ? std::vector<Overwrite>() : op.def->overwrites(op);
}

Inference Infer(const Operation& op) {
  Interruptible::Poll();
  Inference inference;
  Blaming(op.op_type(), [&] {
    if (op.def->operands != kAnyCount && std::ssize(op.inputs) != op.def->operands) {
      throw ValueError("expected ", op.def->operands, " operands, got ", op.inputs.size());
    }
    if (std::ssize(op.regions) != op.def->regions)
      throw ValueError("expected ", op.def->regions, " regions, got ", op.regions.size());
    if (!op.symbols.empty() && !op.def->defines_symbols)
      throw ValueError("expected it to define no symbol, got ", Join(op.symbols));
    for (const ir::Expr& symbol : op.symbols) CheckFormula(LimitOf(symbol).value_or(0));
    for (const Variable& operand : op.inputs) ops::CheckComplex(op, operand.type());
    op.def->infer(op, inference);
    for (const TensorType& result : inference.results) {
      ops::CheckComplex(op, result.type);
      CheckTensorType(result);
      for (const Dim& extent : result.shape) {
        if (!extent.is_constant()) {
          inference.Require(extent, Str("expected sizes of 0 or more, got ", result));
        }
      }
    }
  });
  for (runtime::Requirement& requirement : inference.requirements) {
    requirement.message = Str(op.op_type(), ": ", requirement.message);
  }
  return inference;
}

Inference InferAgain(const Operation& op) {
  Inference inference = Infer(op);
  const std::vector<TensorType> present = TypesOf(op.outputs);
  if (inference.results == present) return inference;
  throw ValueError(op.op_type(), ": expected results of ", Join(inference.results), ", got ",
                   Join(present));
}

}  // namespace cinn::graph
