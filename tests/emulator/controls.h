// What the emulated libcuda.so.1 offers to tests besides the driver's entry points.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

/// A setting or a counter. Null for an unknown name.
///
/// Settings: device_count (2), driver_version (13000), architecture (90), memory_limit (4 GiB for
/// each device), and free_waits (0), which makes cuMemFree wait for the device. A library reads the
/// first three once, so set them before it starts.
///
/// Counters: launches (those of cuLaunchKernel), graph_launches, kernels_run, copies_to_device,
/// copies_to_host, copies_on_device, allocations, frees, allocated_bytes, module_loads,
/// module_unloads, synchronizations, stream_waits, cublas_handles and captures.
int64_t* emulator_value(const char* name);

/// Runs all waiting work, and returns a line for each fault since the last call: a kernel's, or a
/// misuse of the driver. The contexts are then usable again.
const char* emulator_take_faults();

/// A line for each product that cuBLAS was given since the last call, as in "m=3 n=4 ...". No other
/// thread may be using cuBLAS.
const char* emulator_take_products();
}
#pragma GCC visibility pop
