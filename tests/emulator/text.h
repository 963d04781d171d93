#pragma once

#include <sstream>
#include <string>

namespace emulator {

template <class... Pieces>
std::string Str(const Pieces&... pieces) {
  std::ostringstream text;
  (text << ... << pieces);
  return text.str();
}

}  // namespace emulator
