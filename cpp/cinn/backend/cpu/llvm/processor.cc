#include "cinn/backend/cpu/llvm/processor.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>
#include <thread>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::backend::cpu {
namespace {

using Features = std::set<std::string>;

/// The names in a list such as "+avx2,-xop,fma", less those with a minus.
Features ParseFeatures(const std::string& list) {
  Features features;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream >> std::ws, name, ',');) {
    if (!name.empty() && name[0] != '-') features.insert(name.substr(name[0] == '+' ? 1 : 0));
  }
  return features;
}

/// Every feature that LLVM knows of on this architecture, each with a plus or a minus.
const std::string& HostList() {
  const auto no_fork = DelayFork();
  static const std::string list = [] {
    char* message = LLVMGetHostCPUFeatures();
    std::string text = message;
    LLVMDisposeMessage(message);
#ifdef __aarch64__
    // LLVM does not look for this one.
    text += (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0 ? ",+dotprod" : ",-dotprod";
#endif
    return text;
  }();
  return list;
}

void CheckKnown(const std::string& feature) {
  const std::string known = HostList() + ",";
  if (known.find(Str("+", feature, ",")) != std::string::npos) return;
  if (known.find(Str("-", feature, ",")) != std::string::npos) return;
  throw ValueError("CINN_CPU_FEATURES: expected LLVM's names for features of this architecture, ",
                   "such as avx2, got ", Quote(feature));
}

Processor ProcessorWith(Features features) {
  Features host = ParseFeatures(HostList());
  Processor processor{.cores = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1)};
#ifdef __x86_64__
  // Without it, rounding a float is a call into libm.
  features.insert("sse4.2");
  const bool avx512 =
      std::ranges::any_of(features, [](const auto& name) { return name.starts_with("avx512"); });
  processor.vector_bytes = avx512 ? 64 : features.contains("avx2") ? 32 : 16;
  processor.vector_registers = avx512 ? 32 : 16;
  processor.math = {.converts_float16 = avx512 || features.contains("f16c"),
                    .fuses_multiply_add = avx512 || features.contains("fma")};
  processor.dot_bytes = features.contains("avx512bw") ? 64 : std::min(processor.vector_bytes, 32);
  const bool has_vnni = processor.dot_bytes > 16 &&
                        features.contains(processor.dot_bytes == 64 ? "avx512vnni" : "avxvnni");
  processor.dots = has_vnni ? ByteDots::kMixedSigns : ByteDots::kSaturating;
#else
  processor.vector_registers = 32;
  processor.math = {
      .converts_float16 = true, .fuses_multiply_add = true, .rounds_int64_twice = true};
  if (features.contains("dotprod")) processor.dots = ByteDots::kEqualSigns;
  host.insert("neon");  // Every such CPU has it, whatever /proc/cpuinfo says.
#endif
  processor.math.branches_in_lanes = true;
  Features missing;
  for (const std::string& feature : features) {
    if (host.contains(feature)) continue;
    CheckKnown(feature);
    missing.insert(feature);
  }
  processor.missing = Join(missing);
  processor.features = Join(features, ",", [](const std::string& name) { return "+" + name; });
  return processor;
}

}  // namespace

Processor HostProcessor() { return ProcessorWith(ParseFeatures(HostList())); }

Processor ChosenProcessor() {
  const char* setting = std::getenv("CINN_CPU_FEATURES");
  return setting != nullptr && *setting != '\0' ? ProcessorWith(ParseFeatures(setting))
                                                : HostProcessor();
}

}  // namespace cinn::backend::cpu
