// Emits the statements of a loop program as LLVM IR.
#pragma once

#include <functional>
#include <string>

#include "cinn/backend/cpu/llvm/evaluator.h"

namespace cinn::backend::cpu {

/// Those of a runtime::PhaseFunction.
inline constexpr std::string_view kPhaseParameters =
    "i8** %buffers, i64* %symbols, i8* %scratch, i8* %context, i64 %begin, i64 %end";

/// A module with a runtime::PhaseFunction for each phase, which takes the values of `symbols`.
std::string EmitModule(const LoopProgram& program, const std::vector<ir::Expr>& symbols);

/// Emits the body of one phase into the present function. `argument` gives a typed pointer to each
/// buffer that is not in `scratch`, by its position among those.
void EmitPhase(LlvmWriter& out, Evaluator& values, const LoopProgram& program,
               const ir::Block& body, const std::string& scratch,
               const std::function<std::string(int)>& argument);

// These read the function's parameters.
std::string BufferEntry(LlvmWriter& out, int number);
std::string BufferAddress(LlvmWriter& out, int number);
std::string SymbolAddress(LlvmWriter& out, size_t number);

std::string TypedPointer(LlvmWriter& out, const std::string& bytes, Type type);

}  // namespace cinn::backend::cpu
