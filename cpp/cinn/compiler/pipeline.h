// Passes by name, and the order in which they run by default.
#pragma once

#include <string>
#include <vector>

#include "cinn/frontend/spellings/spellings.h"
#include "cinn/fusion/graph.h"

namespace cinn::compiler {

using PassNames = std::vector<std::string>;

/// Together, the default pipeline.
PassNames DefaultProgramPasses();
PassNames DefaultGraphPasses();
/// CINN's two fusion passes.
PassNames DefaultOpFusionPasses();

/// Runs the program passes among `passes` on `program` in place, and then the graph passes. No
/// passes means the default ones. Without a fusion pass, each op becomes a group.
fusion::Graph Optimize(graph::Program* program, const graph::IdSet& fetched, const Target& target,
                       const PassNames& passes);

/// The second half of Optimize.
fusion::Graph RunGraphPasses(const graph::Program& program, const graph::IdSet& fetched,
                             const Target& target, const PassNames& passes);

/// Those of `passes` that give a graph's groups again from its rewritten program.
PassNames GroupingPasses(const PassNames& passes);

}  // namespace cinn::compiler

namespace cinn::frontend {

struct ProgramPass {
  static void Apply(Program* program, const IdSet& fetch_ids, const Target& target,
                    const compiler::PassNames& names);
};

}  // namespace cinn::frontend

namespace cinn::hlir::framework {

void ApplyPass(Graph* graph, const std::string& name);
void ApplyPasses(Graph* graph, const compiler::PassNames& names);

}  // namespace cinn::hlir::framework
