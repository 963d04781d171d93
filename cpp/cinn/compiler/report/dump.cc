#include "cinn/compiler/report/dump.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "cinn/common/error.h"

namespace cinn::compiler {

void Dump(const std::string& name, const std::function<std::string()>& text) {
  static std::atomic<int64_t> serial = 0;
  const char* folder = std::getenv("CINN_DUMP");
  if (folder == nullptr || *folder == '\0') return;
  std::string number = Str(serial++);
  number.insert(0, 5 - std::min<size_t>(number.size(), 5), '0');
  const std::string path = Str(folder, "/", getpid(), "_", number, "_", name);
  std::error_code reported_below;
  std::filesystem::create_directories(folder, reported_below);
  if (!(std::ofstream(path) << text() << std::flush))
    throw ValueError("CINN_DUMP: cannot write ", Quote(path));
}

}  // namespace cinn::compiler
