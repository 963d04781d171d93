#include "cinn/backend/cuda/nvrtc.h"

#include <array>
#include <charconv>
#include <sstream>
#include <unordered_map>

#include "cinn/backend/cuda/nvrtc_library.h"
#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"
#include "cinn/runtime/cuda/module.h"

namespace cinn::backend::cuda {
namespace {

struct Output {
  std::string cubin;
  std::string log;
};

Output RunNvrtc(const std::string& source, const Architecture& architecture) {
  const Nvrtc& nvrtc = TheNvrtc();
  const auto no_fork = DelayFork();
  Output output;
  const auto check = [&](int result) {
    if (result == kNvrtcSuccess) return;
    const std::string message = Str("NVRTC: ", nvrtc.GetErrorString(result), "\n", output.log);
    if (result == kNvrtcOutOfMemory) throw Error(ErrorKind::kMemory, message);
    if (result == kNvrtcBadBuiltins) throw DeviceError(message, "\nreinstall \"cinn[cuda]\"");
    throw InternalError(message);
  };
  NvrtcProgram program = nullptr;
  check(nvrtc.CreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<NvrtcProgram, int (*)(NvrtcProgram*)> owner(&program, nvrtc.DestroyProgram);
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  };

  const std::string machine = Str("--gpu-architecture=sm_", architecture.number);
  // A hit in NVRTC's cache would skip the assembler, and so its report.
  const std::array options = {machine.c_str(), "--std=c++17",     "--fmad=false",
                              "--ftz=false",   "--prec-div=true", "--prec-sqrt=true",
                              "--minimal",     "--no-cache",      "--ptxas-options=--verbose"};
  const int result = nvrtc.CompileProgram(program, options.size(), options.data());
  output.log = fetch(nvrtc.GetProgramLogSize, nvrtc.GetProgramLog);
  std::erase(output.log, '\0');
  check(result);
  output.cubin = fetch(nvrtc.GetCUBINSize, nvrtc.GetCUBIN);
  return output;
}

/// 12 for "used 12 registers" and " registers". 0 if `line` lacks the unit.
int CountOf(std::string_view unit, std::string_view line) {
  const size_t end = line.find(unit);
  if (end == std::string_view::npos) return 0;
  int count = 0;
  std::from_chars(line.data() + line.rfind(' ', end - 1) + 1, line.data() + end, count);
  return count;
}

/// The lines on a `__global__` function are followed by those on the functions that it calls.
std::map<std::string, Resources> ParseReport(const std::string& log) {
  std::map<std::string, Resources> resources;
  Resources* current = nullptr;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("Compiling entry function '") != std::string::npos) {
      const size_t name = line.find('\'') + 1;
      current = &resources[line.substr(name, line.find('\'', name) - name)];
    } else if (current != nullptr) {
      current->registers = std::max(current->registers, CountOf(" registers", line));
      current->spilled_bytes += CountOf(" bytes spill stores", line);
    }
  }
  return resources;
}

struct Compiled;
using Cache = std::unordered_map<std::string, std::weak_ptr<Compiled>>;

Cache& LiveModules() {
  static auto* cache = new Cache;
  return *cache;
}

struct Compiled {
  Compiled(std::string key, Output output, int architecture)
      : key(std::move(key)),
        module(std::move(output.cubin), architecture),
        resources(ParseReport(output.log)) {}

  ~Compiled() {
    const auto lock = Lock(GlobalLock::kCodeCache);
    const auto entry = LiveModules().find(key);
    if (entry != LiveModules().end() && entry->second.expired()) LiveModules().erase(entry);
  }

  std::string key;
  runtime::cuda::Module module;
  std::map<std::string, Resources> resources;
};

std::shared_ptr<Compiled> FindLive(const std::string& key) {
  const auto lock = Lock(GlobalLock::kCodeCache);
  const auto entry = LiveModules().find(key);
  return entry == LiveModules().end() ? nullptr : entry->second.lock();
}

}  // namespace

MachineCode CompileModule(const std::string& source, const Architecture& architecture) {
  const std::string key = Str(architecture.number, "\n", source);
  std::shared_ptr<Compiled> compiled = FindLive(key);
  if (compiled == nullptr) {
    compiled = std::make_shared<Compiled>(key, RunNvrtc(source, architecture), architecture.number);
    const auto lock = Lock(GlobalLock::kCodeCache);
    LiveModules()[key] = compiled;
  }
  return {{compiled, &compiled->module}, compiled->resources};
}

}  // namespace cinn::backend::cuda
