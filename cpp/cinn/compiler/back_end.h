// What the compile asks of a back end.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cinn/common/target.h"
#include "cinn/compiler/plan_builder.h"
#include "cinn/compiler/report.h"
#include "cinn/kernel/kernel.h"

namespace cinn::compiler {

/// Adds the launches of a compiled kernel to a plan, given the plan's number for each of its
/// buffers.
using AddLaunches = std::function<void(std::vector<int> buffers, PlanBuilder& plan)>;

/// Compiles a kernel, and puts its source and schedule in the report. Many threads may call it.
using BackEnd = std::function<AddLaunches(const kernel::Kernel&, KernelReport&)>;

/// May add requirements to `signature`, which must outlive the result.
BackEnd BackEndFor(const Target& target, Signature& signature);

}  // namespace cinn::compiler
