// What the compiler's address and undefined-behaviour instrumentation calls. Each kernel links its
// own hidden copy, so the process needs no sanitizer runtime, and may have one for itself.
#include "interface.h"

namespace {

/// The start of what describes a failed check.
struct Location {
  const char* file;
  unsigned line;
};

}  // namespace

#define ACCESS(bytes)                                                                       \
  void __asan_load##bytes##_noabort(char* address) { emulator::CheckLoad(address, bytes); } \
  void __asan_store##bytes##_noabort(char* address) { emulator::CheckStore(address, bytes); }

#define TRAP(check, what) \
  void __ubsan_handle_##check(const Location* where) { emulator::Trap(what, where->line); }

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names.
extern "C" {

ACCESS(1)
ACCESS(2)
ACCESS(4)
ACCESS(8)
ACCESS(16)
void __asan_loadN_noabort(char* address, long bytes) { emulator::CheckLoad(address, bytes); }
void __asan_storeN_noabort(char* address, long bytes) { emulator::CheckStore(address, bytes); }
void __asan_handle_no_return() {}

TRAP(type_mismatch_v1, "misaligned access")
TRAP(out_of_bounds, "overrun of an array in shared or local memory")
TRAP(add_overflow, "signed overflow in an addition")
TRAP(sub_overflow, "signed overflow in a subtraction")
TRAP(mul_overflow, "signed overflow in a multiplication")
TRAP(negate_overflow, "signed overflow in a negation")
TRAP(divrem_overflow, "integer division by zero, or signed overflow in it")
}
// NOLINTEND(bugprone-reserved-identifier)
