#include "cinn/compiler/pipeline.h"

#include <algorithm>
#include <array>

#include "cinn/compiler/dump.h"
#include "cinn/frontend/ops/routines.h"
#include "cinn/fusion/policies.h"
#include "cinn/pass/passes.h"

namespace cinn::compiler {
namespace {

using frontend::IdSet;
using frontend::Program;

/// Either rewrites a program or groups its ops.
struct Pass {
  std::string_view name;
  Program (*rewrite)(const Program&, const IdSet&) = nullptr;
  fusion::Graph::Policy group = nullptr;
};

/// What the caller's program shows afterwards.
constexpr std::array kProgramPasses = {
    Pass{"AutoCast", pass::AutoCast},
    Pass{"Decomposer", pass::Decomposer},
    Pass{"RemoveIdentity", pass::RemoveIdentity},
    Pass{"CastCollapsing", pass::CastCollapsing},
    Pass{"TransposeCollapsing", pass::TransposeCollapsing},
    Pass{"AutoBroadcast", pass::AutoBroadcast},
    Pass{"DeadCodeEliminate", pass::DeadCodeElimination},
};

constexpr std::array kGraphPasses = {
    Pass{"ConstantFolding", pass::ConstantFolding},
    Pass{"CommonSubexpressionEliminationPass", pass::CommonSubexpressionElimination},
    Pass{"DCE", pass::DeadCodeElimination},
    Pass{"TransToCustomCallPass", pass::MarkRoutines},
    Pass{.name = "BuildNonFusedGroupsPass", .group = fusion::KeepApart},
    Pass{.name = "OpFusionPass", .group = fusion::FuseOps},
    Pass{.name = "FusionMergePass", .group = fusion::MergeGroups},
    Pass{.name = "StitchFusionPass", .group = fusion::Stitch},
};

/// Without AutoCast, since every op widens 16-bit floats by itself, and without CINN's two fusion
/// passes, since stitching makes their merges with fewer estimates.
PassNames DefaultPasses() {
  return {"Decomposer",
          "DeadCodeEliminate",
          "RemoveIdentity",
          "CastCollapsing",
          "TransposeCollapsing",
          "ConstantFolding",
          "CommonSubexpressionEliminationPass",
          "DCE",
          "TransToCustomCallPass",
          "StitchFusionPass"};
}

bool IsProgramPass(std::string_view name) {
  return std::ranges::count(kProgramPasses, name, &Pass::name) != 0;
}

const Pass& FindPass(std::string_view name) {
  for (const std::span<const Pass> passes :
       {std::span<const Pass>(kProgramPasses), {kGraphPasses}}) {
    if (const auto found = std::ranges::find(passes, name, &Pass::name); found != passes.end())
      return *found;
  }
  throw ValueError("expected the name of a pass (", Join(kProgramPasses, ", ", &Pass::name), ", ",
                   Join(kGraphPasses, ", ", &Pass::name), "), got ", Quote(name));
}

Program Rewrite(const Pass& pass, const Program& program, const IdSet& fetched) {
  if (pass.rewrite == nullptr)
    throw ValueError("expected a pass that rewrites a program, got ", pass.name,
                     ", which needs a Graph");
  Program rewritten = pass.rewrite(program, fetched);
  Dump(Str(pass.name, ".txt"), [&] { return rewritten.str(); });
  return rewritten;
}

void Apply(const Pass& pass, fusion::Graph& graph) {
  if (pass.group == nullptr)
    return graph.Replace(Rewrite(pass, graph.program(), graph.fetch_ids()));
  graph.Apply(pass.group);
  Dump(Str(pass.name, ".txt"), [&] {
    return Join(graph.fusion_groups, "\n", [](const fusion::Group& group) {
      return Join(group.ops, "", [](const frontend::Instruction& op) { return op->str() + "\n"; });
    });
  });
}

}  // namespace

fusion::Graph Optimize(Program* program, const IdSet& fetched, const Target& target,
                       const PassNames& passes) {
  PassNames program_passes;
  PassNames graph_passes;
  for (const std::string& name : passes.empty() ? DefaultPasses() : passes)
    (IsProgramPass(FindPass(name).name) ? program_passes : graph_passes).push_back(name);
  Dump("program.txt", [&] { return program->str(); });
  frontend::ProgramPass::Apply(program, fetched, target, program_passes);
  fusion::Graph graph(pass::Decompose(*program, fetched, frontend::ops::HidesRoutine), fetched,
                      target);
  hlir::framework::ApplyPasses(&graph, graph_passes);
  if (graph.fusion_groups.empty()) graph.Apply(fusion::KeepApart);
  return graph;
}

}  // namespace cinn::compiler

namespace cinn::frontend {

void ProgramPass::Apply(Program* program, const IdSet& fetch_ids, const Target& /*target*/,
                        const compiler::PassNames& names) {
  Program rewritten = *program;
  for (const std::string& name : names)
    rewritten = Rewrite(compiler::FindPass(name), rewritten, fetch_ids);
  *program = std::move(rewritten);
}

}  // namespace cinn::frontend

namespace cinn::hlir::framework {

void ApplyPass(Graph* graph, const std::string& name) { Apply(compiler::FindPass(name), *graph); }

void ApplyPasses(Graph* graph, const compiler::PassNames& names) {
  for (const std::string& name : names) ApplyPass(graph, name);
}

}  // namespace cinn::hlir::framework
