// The attributes of the ops that only passes make.
#pragma once

#include "cinn/frontend/attributes.h"

namespace cinn::frontend::attr {

inline constexpr AttrKey<std::string> kMessage{"message"};

}  // namespace cinn::frontend::attr
