#include "cinn/backend/cuda/nvrtc/nvrtc.h"

#include <array>
#include <charconv>
#include <sstream>

#include "cinn/backend/cache/code_cache.h"
#include "cinn/backend/cuda/nvrtc/nvrtc_library.h"
#include "cinn/common/error.h"
#include "cinn/runtime/cuda/module.h"

namespace cinn::backend::cuda {
namespace {

struct Output {
  std::string cubin;
  std::string log;
};

Output RunNvrtc(const Nvrtc& nvrtc, const std::string& source, const Architecture& architecture) {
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

struct Compiled {
  Compiled(Output output, int architecture)
      : module(std::move(output.cubin), architecture), resources(ParseReport(output.log)) {}

  runtime::cuda::Module module;
  std::map<std::string, Resources> resources;
};

}  // namespace

MachineCode CompileModule(const std::string& source, const Architecture& architecture) {
  const Nvrtc& nvrtc = TheNvrtc();
  const auto compile = [&]() -> Artifacts {
    auto [cubin, log] = RunNvrtc(nvrtc, source, architecture);
    return {std::move(cubin), std::move(log)};
  };
  const auto load = [&](Artifacts parts) {
    return std::make_shared<Compiled>(Output{std::move(parts.at(0)), std::move(parts.at(1))},
                                      architecture.number);
  };
  const auto compiled = std::static_pointer_cast<const Compiled>(
      FindOrCompile({reinterpret_cast<const void*>(nvrtc.CompileProgram),
                     Str("sm_", architecture.number, "\n", source), compile, load}));
  return {{compiled, &compiled->module}, compiled->resources};
}

}  // namespace cinn::backend::cuda
