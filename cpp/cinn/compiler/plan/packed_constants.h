// Weights that were packed for a product, held once however many kernels and programs read them.
#pragma once

#include "cinn/runtime/tensor.h"

namespace cinn::compiler {

/// `packed`, or a tensor with the same bytes that is still in use. Neither may change afterwards.
Tensor ShareWithEqual(const Tensor& packed);

}  // namespace cinn::compiler
