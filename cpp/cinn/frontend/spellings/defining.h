// The families of spellings, one to a file, and the two ways to define one.
#pragma once

#include "cinn/frontend/spellings/spellings.h"
#include "cinn/graph/ops/families.h"

namespace cinn::frontend {

using namespace ops;

void AddAliases(OpTable& table);
void AddComposites(OpTable& table);
void AddProducts(OpTable& table);
void AddGradients(OpTable& table);

/// A use of `op_type` with the operands of `op`, those of its attributes that fit, and `changes`.
Operation As(std::string_view op_type, const Operation& op, const Attributes& changes = {});

/// A spelling of which each use is one other op, which `meaning` gives. It has the traits of
/// `like`.
OpDef Alias(std::string_view name, const OpDef& like, Attributes attributes,
            const std::function<Operation(const Operation&)>& meaning);

/// A spelling that stands for its decomposition.
OpDef Composite(OpDef def);

}  // namespace cinn::frontend
