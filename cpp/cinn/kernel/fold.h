// Finds the value of a scalar expression without compiling it.
#pragma once

#include <span>
#include <vector>

#include "cinn/ir/walk.h"

namespace cinn::kernel {

/// The elements of a tensor in row-major order. Each is a constant of the tensor's dtype, or the
/// expression of a Dim, which stands for that whole number in the dtype.
using Elements = std::vector<ir::Expr>;

/// The value of `expr` as such an element. Loads read `buffers`, and `bindings` gives values to
/// axes and symbols. It throws if the value has no formula, or if a kernel would fail.
///
/// Constants get the bits that a kernel gives, but a reduction runs in the plain order. A formula
/// is taken to fit 32 bits, as a length does, so it is never kept in a narrower type.
ir::Expr Fold(const ir::Expr& expr, std::span<const Elements> buffers, const ir::ExprMap& bindings);

}  // namespace cinn::kernel
