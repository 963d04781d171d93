// One pass over memory for a sum that would have to wait for another reduction of the same values.
#pragma once

#include <optional>

#include "cinn/kernel/access.h"
#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Cuts a softmax's sum of exp(x - max), or a variance's of (x - mean)^2, into blocks of about
/// `block_volume` elements. Each is summed about its own maximum or mean while it is in the cache,
/// and corrected afterwards. Gives nothing if the kernel has no such sum. The exponentials must
/// have been marked.
std::optional<Kernel> WithOnlineSums(Kernel kernel, const AxisOrder& order, int64_t block_volume);

}  // namespace cinn::kernel
