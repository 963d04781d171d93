#include "driver/memory.h"

#include <cstring>
#include <utility>

#include "driver/stream.h"
#include "executor/access.h"

namespace emulator {
namespace {

/// No x86-64 process has such an address. None is given twice, so a use after free is caught.
constexpr CUdeviceptr kFirstAddress = 0x00de'0000'0000'0000;
constexpr size_t kAlignment = 256;
/// Around each allocation, so that a small overrun does not land in another.
constexpr size_t kMargin = 4096;

struct Allocation {
  CUctx_st* context;
  std::span<char> bytes;
  std::unique_ptr<char[]> storage;
};

struct Memory {
  std::map<CUdeviceptr, Allocation, std::greater<>> allocations;
  CUdeviceptr next = kFirstAddress;
};

Allocation Allocate(size_t bytes) {
  auto storage = std::make_unique_for_overwrite<char[]>(bytes + 2 * kMargin);
  char* data = storage.get() + kMargin - reinterpret_cast<uintptr_t>(storage.get()) % kAlignment;
  std::memset(data, kPoison, bytes);
  return {&CurrentContext(), {data, bytes}, std::move(storage)};
}

char* Bytes(CUdeviceptr address, size_t bytes) {
  const Location location = Locate(address, bytes);
  return location.allocation.data() + location.offset;
}

void CheckHost(const void* pointer) {
  Require(pointer != nullptr && reinterpret_cast<uintptr_t>(pointer) < kFirstAddress,
          CUDA_ERROR_INVALID_VALUE, pointer, " is not the host's memory");
}

void Account(CUctx_st& context, int64_t bytes) {
  context.allocated_bytes += bytes;
  Value("allocated_bytes") += bytes;
}

}  // namespace

Location Locate(CUdeviceptr address, size_t bytes) {
  const auto& allocations = Global<Memory>().allocations;
  const auto found = allocations.lower_bound(address);
  Require(found != allocations.end() && address - found->first <= found->second.bytes.size(),
          CUDA_ERROR_INVALID_VALUE, "0x", std::hex, address,
          " is not device memory, or has been freed");
  const Location location{found->second.context, found->second.bytes, address - found->first};
  Require(bytes <= location.allocation.size() - location.offset, CUDA_ERROR_INVALID_VALUE,
          "overrun: ", bytes, " bytes at offset ", location.offset, " of an allocation of ",
          location.allocation.size());
  return location;
}

}  // namespace emulator

using namespace emulator;

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return Call([&] {
    CUctx_st& context = CurrentContext();
    CheckHealth(context);
    CheckSafeDuringCapture();
    Require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation cannot be empty");
    if (std::cmp_greater(bytes, Value("memory_limit") - context.allocated_bytes)) {
      throw Refusal(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
    }
    auto& memory = Global<Memory>();
    *address = memory.next;
    memory.next += (bytes + kMargin) / kAlignment * kAlignment;
    memory.allocations[*address] = Allocate(bytes);
    Account(context, bytes);
    ++Value("allocations");
  });
}

// Kernels reach it at the host's own address.
CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned flags) {
  return Call([&] {
    CheckSafeDuringCapture();
    Require(flags == CU_MEMHOSTALLOC_DEVICEMAP, CUDA_ERROR_NOT_SUPPORTED,
            "only mapped memory is emulated");
    Allocation allocation = Allocate(bytes);
    *memory = allocation.bytes.data();
    Global<Memory>().allocations[reinterpret_cast<CUdeviceptr>(*memory)] = std::move(allocation);
  });
}

// The real one waits for the context's work, but does not promise to, so here that is a setting.
CUresult cuMemFree(CUdeviceptr address) {
  return Call([&] {
    CheckSafeDuringCapture();
    const Location location = Locate(address, 0);
    Require(location.offset == 0, CUDA_ERROR_INVALID_VALUE, "no allocation starts there");
    Require(location.context == &CurrentContext(), CUDA_ERROR_INVALID_CONTEXT,
            "the memory belongs to another context");
    if (Value("free_waits") != 0) Finish(AllWork(CurrentContext()));
    Account(CurrentContext(), -std::ssize(location.allocation));
    Global<Memory>().allocations.erase(address);
    ++Value("frees");
  });
}

// Copies treat the host's memory as page-locked: they touch it only when their turn comes.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return Call([&] {
    if (bytes == 0) return;
    CheckHost(from);
    Locate(to, bytes);
    Enqueue(StreamOf(stream), [=] { std::memcpy(Bytes(to, bytes), from, bytes); });
    ++Value("copies_to_device");
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return Call([&] {
    if (bytes == 0) return;
    CheckHost(to);
    Locate(from, bytes);
    Enqueue(StreamOf(stream), [=] { std::memcpy(to, Bytes(from, bytes), bytes); });
    ++Value("copies_to_host");
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return Call([&] {
    if (bytes == 0) return;
    Locate(to, bytes);
    Locate(from, bytes);
    Require(to + bytes <= from || from + bytes <= to, CUDA_ERROR_INVALID_VALUE,
            "the source and the target overlap");
    Enqueue(StreamOf(stream), [=] { std::memcpy(Bytes(to, bytes), Bytes(from, bytes), bytes); });
    ++Value("copies_on_device");
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return Call([&] {
    if (bytes == 0) return;
    Require(Locate(to, bytes).context == StreamOf(stream).context, CUDA_ERROR_INVALID_VALUE,
            "the memory belongs to another context than the stream");
    Enqueue(StreamOf(stream), [=] { std::memset(Bytes(to, bytes), value, bytes); });
  });
}
