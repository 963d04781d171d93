// Describes fusion groups for a Report.
#pragma once

#include <vector>

#include "cinn/compiler/report/report.h"
#include "cinn/compiler/signature.h"
#include "cinn/fusion/graph.h"

namespace cinn::compiler {

/// All of the report but what a back end adds. `groups` are those of `graph` that run.
Report Explain(const graph::Variables& inputs, const graph::Variables& outputs,
               const fusion::Graph& graph, const std::vector<fusion::Group>& groups,
               const std::string& prefix);

}  // namespace cinn::compiler
