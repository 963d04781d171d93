// Code for one kernel at each small value of a symbol. A short row needs its length as a constant
// to fill the vector lanes, and compiling for all such lengths at once would take far too long.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "cinn/runtime/plan.h"

namespace cinn::runtime {

/// Its launches number the kernel's own buffers first, and then its temporaries.
struct Variant {
  std::vector<Plan::Launch> launches;
  std::vector<Dim> temporary_bytes;
  std::shared_ptr<const void> code;
};

class Variants {
 public:
  static constexpr int64_t kLargestValue = 64;
  /// It gives no launches for a value that it has no code for.
  using Compiler = std::function<Variant(int64_t value)>;

  explicit Variants(Compiler compile) : compile_(std::move(compile)) {}
  ~Variants();
  Variants(const Variants&) = delete;
  Variants& operator=(const Variants&) = delete;

  /// Null if there is none. The first call with a value compiles. Many threads may call it.
  const Variant* For(int64_t value) const;

 private:
  Compiler compile_;
  mutable std::array<std::atomic<const Variant*>, kLargestValue + 1> compiled_{};
};

}  // namespace cinn::runtime
