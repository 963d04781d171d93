// CUDA C, compiled by the host's compiler with every memory access checked.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "kernel/interface.h"

namespace emulator {

class HostCode {
 public:
  /// Throws std::runtime_error with the compiler's messages. Optimised code takes longer to
  /// compile, and is for long launches.
  HostCode(const std::string& source, bool optimised);

  /// Null if there is no such `__global__` function.
  const Entry* Find(const std::string& function) const;
  /// The loaded file, which holds the tables that kernels read.
  std::span<char> image() const { return image_; }
  /// A copy of the source, for messages.
  const std::string& source_path() const { return source_path_; }

 private:
  std::shared_ptr<void> library_;
  std::span<char> image_;
  std::string source_path_;
};

}  // namespace emulator
