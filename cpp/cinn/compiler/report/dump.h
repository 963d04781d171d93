// Writes each stage of a compile to the folder that CINN_DUMP names, if it is set.
#pragma once

#include <functional>
#include <string>

namespace cinn::compiler {

/// The file's name starts with the process and a serial number, and ends with `name`.
void Dump(const std::string& name, const std::function<std::string()>& text);

}  // namespace cinn::compiler
