// A libnvrtc.so.13 in front of the real one. It caches what that gives, and appends the source to
// each cubin for the emulated driver.
#include <dlfcn.h>
#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <stdexcept>
#include <vector>

#include "cache.h"
#include "image.h"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier): nvrtc.h names it.
  std::string source;
  std::string name;
  std::string log;
  std::string image;
};

namespace emulator {
namespace {

void* RealFunction(const char* name) {
  // NVRTC opens its builtins by name alone, which finds them only if they are loaded already.
  static void* const library = dlopen(EMULATOR_NVRTC_BUILTINS, RTLD_NOW) != nullptr
                                   ? dlopen(EMULATOR_NVRTC, RTLD_NOW)
                                   : nullptr;
  if (library == nullptr) throw std::runtime_error("the emulator cannot load " EMULATOR_NVRTC);
  return dlsym(library, name);
}

#define REAL(function) reinterpret_cast<decltype(&(function))>(emulator::RealFunction(#function))

nvrtcResult CompileForReal(_nvrtcProgram& program, int count, const char* const* options) {
  nvrtcProgram real = nullptr;
  nvrtcResult result = REAL(nvrtcCreateProgram)(&real, program.source.c_str(), program.name.c_str(),
                                                0, nullptr, nullptr);
  if (result != NVRTC_SUCCESS) return result;
  // NVRTC's own cache is in the driver, behind private entry points that the emulator lacks.
  std::vector<const char*> all(options, options + count);
  if (std::ranges::count(all, std::string_view("--no-cache")) == 0) all.push_back("--no-cache");
  result = REAL(nvrtcCompileProgram)(real, all.size(), all.data());
  size_t size = 1;
  REAL(nvrtcGetProgramLogSize)(real, &size);
  program.log.resize(size - 1);
  REAL(nvrtcGetProgramLog)(real, program.log.data());
  if (result == NVRTC_SUCCESS) {
    REAL(nvrtcGetCUBINSize)(real, &size);
    program.image.resize(size);
    if (size > 0) REAL(nvrtcGetCUBIN)(real, program.image.data());
  }
  REAL(nvrtcDestroyProgram)(&real);
  return result;
}

}  // namespace
}  // namespace emulator

using namespace emulator;

nvrtcResult nvrtcVersion(int* major, int* minor) { return REAL(nvrtcVersion)(major, minor); }

const char* nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }

nvrtcResult nvrtcGetSupportedArchs(int* numbers) { return REAL(nvrtcGetSupportedArchs)(numbers); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int header_count, const char* const*, const char* const*) {
  if (source == nullptr || header_count != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{source, name != nullptr ? name : ""};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  std::string settings;
  for (int i = 0; i < count; ++i) settings += Str(options[i], ' ');
  const std::string path =
      CachePath(Str(EMULATOR_NVRTC_VERSION, settings, program->name, '\n', program->source)) +
      ".out";
  if (std::filesystem::exists(path)) {
    const std::string saved = ReadFile(path);
    const size_t start = saved.find('\n') + 1;
    program->log = saved.substr(start, std::stoul(saved));
    program->image = saved.substr(start + program->log.size());
  } else {
    const nvrtcResult result = CompileForReal(*program, count, options);
    if (result != NVRTC_SUCCESS) return result;
    WriteFile(path, Str(program->log.size(), '\n', program->log, program->image));
  }
  if (program->image.empty()) return NVRTC_SUCCESS;  // A virtual architecture gives no cubin.
  if (CubinSize(program->image.data()) != program->image.size()) return NVRTC_ERROR_INTERNAL_ERROR;
  // With no option, NVRTC 13 compiles for a virtual architecture, so one names this.
  const int architecture = std::stoi(settings.substr(settings.find("sm_") + 3));
  program->image += Str(kSourceMark, architecture, '\n', program->source, '\0');
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::memcpy(log, program->log.c_str(), program->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  *size = program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  std::ranges::copy(program->image, cubin);
  return NVRTC_SUCCESS;
}
