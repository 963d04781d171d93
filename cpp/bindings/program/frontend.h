// What the other bindings need of programs.
#pragma once

#include <pybind11/pybind11.h>

#include <string_view>

#include "cinn/graph/program.h"

namespace cinn::python {

/// `program`, for a pass to work on. Throws if `set_type` or `set_shape` has made a
/// variable disagree with the op that makes it or one that reads it.
graph::Program Checked(const graph::Program& program);

/// The variables of `program` that a list of variables or ids names. An error starts with
/// `subject`.
graph::Variables FindVariables(std::string_view subject, const graph::Program& program,
                               pybind11::handle wanted);

/// Converts `value` to the type that the op declares for the attribute.
graph::Attribute ReadAttribute(const graph::OpDef& def, pybind11::handle name,
                               pybind11::handle value);

}  // namespace cinn::python
