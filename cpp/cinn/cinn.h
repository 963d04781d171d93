// The one header that a C++ user includes.
#pragma once

#include "cinn/compiler/executable.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/frontend/net_builder.h"
#include "cinn/ir/build.h"
#include "cinn/runtime/packed_func.h"
#include "cinn/runtime/random.h"
#include "cinn/runtime/thread_pool.h"
