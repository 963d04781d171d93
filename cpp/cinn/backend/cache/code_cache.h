// Compiles each source once: the process shares code while it is loaded, and the disk keeps it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cinn/backend/cache/cache_entry.h"

namespace cinn::backend {

struct Recipe {
  /// Any address in the library that compiles, such as LLVM.
  const void* library;
  /// The source, and whatever else decides the code but the builds of cinn and of that library.
  std::string input;
  // `fork` is delayed while these run.
  std::function<Artifacts()> compile;
  std::function<std::shared_ptr<const void>(Artifacts)> load;
};

/// What `load` gave for this input. Of the threads that ask at once, one works and the rest wait.
std::shared_ptr<const void> FindOrCompile(const Recipe& recipe);

/// For a saved file: entries for what FindOrCompile gave, or for parts of that.
std::vector<std::string> ExportCode(std::span<const std::shared_ptr<const void>> code);
/// While the result lives, FindOrCompile takes from these entries what this build would compile.
std::shared_ptr<const void> ImportCode(const std::vector<std::string>& exported);

}  // namespace cinn::backend
