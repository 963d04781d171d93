// Sorts and partitions of whole rows of 32 or 64 bits, with AVX2.
#pragma once

#include <optional>

#include "cinn/backend/cpu/routines/routines.h"

namespace cinn::backend::cpu {

/// Nothing, for another processor or dtype, or if only the first elements are kept.
std::optional<Launches> VectorSortOf(const Sort& sort);

}  // namespace cinn::backend::cpu
