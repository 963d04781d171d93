#include "executor/host_code.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <regex>
#include <stdexcept>

#include "cache.h"

namespace emulator {
namespace {

// The kernel-address sanitizer is the address sanitizer without its runtime: with a threshold of
// 0, each access calls a hook.
constexpr const char* kOptions =
    " -std=c++17 -pipe -w -nostdinc -fPIC -fno-plt -fvisibility=hidden -fno-exceptions -fno-rtti"
    " -fno-asynchronous-unwind-tables -fno-stack-protector -fno-strict-aliasing -fno-math-errno"
    " -ffp-contract=off -ftrivial-auto-var-init=pattern"
    " -fsanitize=kernel-address,alignment,bounds-strict,signed-integer-overflow"
    ",integer-divide-by-zero --param=asan-instrumentation-with-call-threshold=0"
    " --param=asan-stack=0 --param=asan-globals=0";

/// Rewrites what no macro can, and keeps it on its line.
std::string TranslatedLine(std::string line) {
  static const std::regex dynamic(R"(extern __shared__ (?:__align__\(\d+\) )?([^;]+) (\w+)\[\];)");
  static const std::regex fixed(R"(__shared__ ([^;\[]+ (\w+)(\[[^;]+\])?);)");
  static const std::regex ptx(R"re(asm\("([\w.]+) [%\d, ]+;" *: *"=\w"\((\w+)\) *:([^;]*)\);)re");
  static const std::regex constraint(R"("\w")");
  if (line.find("__shared__") != std::string::npos) {
    line =
        std::regex_replace(line, dynamic, "static $1* const $2 = ($1*)emulator::dynamic_shared;");
    line = std::regex_replace(
        line, fixed,
        "static char $2_site; struct $2_shared { $1; }; auto& $2 = (($2_shared*)emulator::"
        "StaticShared(&$2_site, \"$2\", sizeof($2_shared), alignof($2_shared)))->$2;");
  }
  std::smatch match;
  while (line.find("asm(") != std::string::npos && std::regex_search(line, match, ptx)) {
    std::string instruction = match[1];
    std::ranges::replace(instruction, '.', '_');
    line = Str(match.prefix(), match[2], " = emulator::", instruction, "(",
               std::regex_replace(match.str(3), constraint, ""), ");", match.suffix());
  }
  return line;
}

/// `source` as C++, followed by an Entry for each `__global__` function.
std::string Translated(const std::string& source) {
  static const std::regex global(
      R"(__global__\s+void\s+(?:__launch_bounds__\((.*?)\)\s+)?(\w+)\()");
  std::string text;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) text += TranslatedLine(line) + '\n';
  for (size_t at = 0; (at = source.find("__global__", at)) != std::string::npos; ++at) {
    std::smatch match;
    if (!std::regex_search(source.begin() + at, source.end(), match, global,
                           std::regex_constants::match_continuous)) {
      continue;
    }
    text +=
        match.format(Str("extern \"C\" [[gnu::visibility(\"default\")]] constexpr emulator::"
                         "Entry $2_entry = emulator::EntryOf<$2>($2",
                         match[1].matched ? ", $1" : "", ");\n"));
  }
  return text;
}

void Compile(const std::string& text, const std::string& options, const std::string& library) {
  const std::string draft = DraftOf(library);
  WriteFile(draft + ".cc", text);
  const std::string command =
      Str("d='", draft, "'; exec 2> \"$d.log\"; '" EMULATOR_COMPILER "'", options,
          " -include '" EMULATOR_BUILTINS
          "' -c \"$d.cc\" -o \"$d.o\" &&"
          " ld.gold -shared -s \"$d.o\" '" EMULATOR_HOOKS "' '" EMULATOR_DRIVER "' -o \"$d\"");
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  const std::string log = ReadFile(draft + ".log");
  for (const char* suffix : {".cc", ".o", ".log"}) std::filesystem::remove(draft + suffix);
  if (status != 0) throw std::runtime_error("the host's compiler failed:\n" + log);
  std::filesystem::rename(draft, library);
}

}  // namespace

HostCode::HostCode(const std::string& source, bool optimised)
    : source_path_(CachePath(source) + ".cu") {
  if (!std::filesystem::exists(source_path_)) WriteFile(source_path_, source);
  const std::string options = Str(optimised ? " -O1" : " -O0", kOptions);
  const std::string text = Str("#line 1 \"", source_path_, "\"\n", Translated(source));
  const std::string path = CachePath(Str(__VERSION__, EMULATOR_KERNEL_HASH, options, text)) + ".so";
  if (!std::filesystem::exists(path)) Compile(text, options, path);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  library_.reset(library, dlclose);
  link_map* loaded = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  dl_find_object found{};
  _dl_find_object(loaded->l_ld, &found);
  image_ = {static_cast<char*>(found.dlfo_map_start), static_cast<char*>(found.dlfo_map_end)};
}

const Entry* HostCode::Find(const std::string& function) const {
  return static_cast<const Entry*>(dlsym(library_.get(), (function + "_entry").c_str()));
}

}  // namespace emulator
