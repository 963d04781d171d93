// The ops that saved files of version 1 may name. Nothing else knows the ones that are gone.
#pragma once

#include "cinn/graph/binary_form.h"

namespace cinn::compiler {

/// It gives a program with CINN's spellings, which that version stored.
graph::Dialect OpsOfVersion1();

}  // namespace cinn::compiler
