// Times each kernel of an executable.
#pragma once

#include <functional>

#include "cinn/compiler/executable.h"

namespace cinn::compiler {

/// The report, with each kernel's median time and with sizes in place of symbols. `call` is to call
/// the executable that it is given, a timed copy, and is itself called `runs` times.
Report Profile(const Executable& executable, int64_t runs,
               const std::function<void(const Executable&)>& call);

}  // namespace cinn::compiler
