// An executable as a file: sections between a version and a checksum. See docs/file-format.md.
#pragma once

#include "cinn/compiler/executable.h"
#include "cinn/compiler/saving/source.h"

namespace cinn::compiler {

/// What Executable::Save would write.
std::string SavedBytes(const Executable& executable);

/// A file's content. Reading one runs none of its code.
struct Saved {
  static Saved FromFile(const std::filesystem::path& path);
  static Saved FromBytes(std::string_view bytes);

  Executable Compile() &&;

  Rewritten rewritten;
  std::vector<std::string> output_names;
  std::vector<std::string> code;
};

}  // namespace cinn::compiler
