// Bad indices that a call does not wait to hear of. Its kernels report them to the host's memory,
// where a later call sees them without asking the driver.
#pragma once

#include "cinn/runtime/cuda/device.h"

namespace cinn::runtime::cuda {

/// The two words of Plan::GpuLaunch, which all such calls on the device share. Its context must be
/// current, as for the next function.
Address LateFailureWords(Device& device);

/// Throws, once, if a kernel has reported to them. It waits only then.
void RaiseLateFailure(Device& device);

/// Waits for the calls that may have one to report, and throws as RaiseLateFailure does.
void AwaitLateFailures();

}  // namespace cinn::runtime::cuda
