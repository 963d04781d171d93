#include "cinn/compiler/pipeline.h"

#include <algorithm>
#include <array>

#include "cinn/common/deep_stack.h"
#include "cinn/compiler/const_propagate.h"
#include "cinn/compiler/loops/loops.h"
#include "cinn/compiler/report/dump.h"
#include "cinn/frontend/passes/accuracy_check.h"
#include "cinn/frontend/passes/passes.h"
#include "cinn/fusion/policies.h"
#include "cinn/graph/ops/complex.h"
#include "cinn/pass/input_gradients.h"
#include "cinn/pass/maps.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::compiler {
namespace {

using graph::IdSet;
using graph::Program;

enum class Targets : uint8_t { kAll, kCpu, kGpu };

/// Either rewrites a program or works on its groups.
struct Pass {
  std::string_view name;
  Program (*rewrite)(const Program&, const IdSet&) = nullptr;
  Targets targets = Targets::kAll;  // For others it does nothing.
  void (*on_groups)(fusion::Graph&) = nullptr;
  Program (*rewrite_region)(const Program&, const IdSet&) = rewrite;
  bool adds_writes = false;  // So it leaves the region of a `map`, which has no memory of its own.
};

/// For the regions of a pass that walks them itself, and the program of one that is only for them.
Program Unchanged(const Program& program, const IdSet& /*fetched*/) { return program; }

template <bool kInRegion>
Program WriteInPlace(const Program& program, const IdSet& fetched) {
  return pass::WriteInPlace(program, fetched, kInRegion);
}

/// For a pass that knows convolutions only as the layers have them.
template <Program (*kRewrite)(const Program&, const IdSet&)>
Program AfterTranslating(const Program& program, const IdSet& fetched) {
  return kRewrite(frontend::TranslateSpellings(program, fetched), fetched);
}

template <fusion::Graph::Policy kPolicy>
void GroupBy(fusion::Graph& graph) {
  graph.Apply(kPolicy);
}

void UseMemcpy(fusion::Graph& graph) { graph.uses_memcpy = true; }

void JoinChains(fusion::Graph& graph) {
  graph.joins_chains = graph.target().arch != Target::Arch::NVGPU;
}

/// What the caller's program shows afterwards.
constexpr std::array kProgramPasses = {
    Pass{"TranslateSpellings", frontend::TranslateSpellings},
    Pass{"ExpandZeroDim", frontend::ExpandZeroDim},
    Pass{.name = "SimplifyRegions", .rewrite = SimplifyRegions, .rewrite_region = Unchanged},
    Pass{"LoopScalarMaps", pass::LoopScalarMaps, Targets::kCpu},
    Pass{"BatchMaps", pass::BatchMaps},
    Pass{"SinkIntoRegions", pass::SinkIntoRegions},
    Pass{"AutoCast", frontend::AutoCast},
    Pass{"BatchNormFolding", AfterTranslating<pass::BatchNormFolding>},
    Pass{"Decomposer", pass::Decomposer},
    Pass{"RemoveIdentity", pass::RemoveIdentity},
    Pass{"CastCollapsing", pass::CastCollapsing},
    Pass{"TransposeCollapsing", pass::TransposeCollapsing},
    Pass{"TransposeFoldingInput", frontend::TransposeFoldingInput},
    Pass{"TransposeFoldingOutput", frontend::TransposeFoldingOutput},
    Pass{"GemmRewriter", frontend::GemmRewriter, Targets::kGpu},
    Pass{"AutoBroadcast", frontend::AutoBroadcast},
    Pass{"FillConstantRewriter", frontend::FillConstantRewriter},
    Pass{"FillConstantFolding", pass::FillConstantFolding},
    Pass{"DeadCodeEliminate", pass::DeadCodeElimination},
};

constexpr std::array kGraphPasses = {
    Pass{"InferShape", frontend::InferShape},
    Pass{"ConstPropagate", ConstPropagate},
    Pass{"AlterLayout", AfterTranslating<pass::AlterLayout>, Targets::kCpu},
    Pass{"ConvolveInputGradients", AfterTranslating<pass::ConvolveInputGradients>, Targets::kCpu},
    Pass{"IntegerProducts", AfterTranslating<pass::IntegerProducts>, Targets::kCpu},
    Pass{"WinogradConvolution", AfterTranslating<pass::WinogradConvolution>, Targets::kCpu},
    Pass{"ConstantFolding", pass::ConstantFolding},
    Pass{"CommonSubexpressionEliminationPass", pass::CommonSubexpressionElimination},
    Pass{"DCE", pass::DeadCodeElimination},
    Pass{"SinkFoldedConstants", pass::SinkIntoRegions},
    Pass{.name = "SimplifyFoldedRegions", .rewrite = SimplifyRegions, .rewrite_region = Unchanged},
    Pass{.name = "ExpandSmallRoutines",
         .rewrite = Unchanged,
         .targets = Targets::kCpu,
         .rewrite_region = ExpandSmallRoutines},
    Pass{"InterchangeLoops", InterchangeLoops},
    Pass{"HoistInvariants", pass::HoistInvariants},
    Pass{.name = "WriteInPlace",
         .rewrite = WriteInPlace<false>,
         .rewrite_region = WriteInPlace<true>,
         .adds_writes = true},
    Pass{.name = "ForwardWrites", .rewrite = Unchanged, .rewrite_region = ForwardWrites},
    Pass{"ParallelizeLoops", ParallelizeLoops},
    Pass{.name = "SplitPairWrites", .rewrite = Unchanged, .rewrite_region = pass::SplitPairWrites},
    Pass{.name = "DoubleBufferStencils", .rewrite = DoubleBufferStencils, .adds_writes = true},
    Pass{"ArrangeCarriedArrays", ArrangeCarriedArrays},
    Pass{.name = "CarryRecurrences", .rewrite = CarryRecurrences, .adds_writes = true},
    Pass{"DotMerger", pass::DotMerger},
    Pass{"NarrowDotMerger", pass::NarrowDotMerger, Targets::kCpu},
    Pass{"DenseMergePass", pass::DenseMerge},
    Pass{"ReduceSplit", frontend::ReduceSplit},
    Pass{"TransToCustomCallPass", frontend::MarkRoutines},
    Pass{.name = "BuildNonFusedGroupsPass", .on_groups = GroupBy<fusion::KeepApart>},
    Pass{.name = "OpFusion", .on_groups = GroupBy<frontend::FuseOps>},
    Pass{.name = "OpFusionPass", .on_groups = GroupBy<frontend::FuseOps>},
    Pass{.name = "FusionMergePass", .on_groups = GroupBy<frontend::MergeGroups>},
    Pass{.name = "StitchFusionPass", .on_groups = GroupBy<fusion::Stitch>},
    Pass{.name = "AttentionFusionPass", .on_groups = JoinChains},
    Pass{.name = "SingleGroupOptimizePass", .on_groups = UseMemcpy},
    Pass{.name = "CheckFusionAccuracyPass", .on_groups = frontend::CheckAccuracy},
};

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

/// The innermost regions come first.
Program RewriteRegions(const Pass& pass, const Program& program) {
  std::vector<graph::Instruction> ops = program.instructions();
  for (graph::Instruction& op : ops) {
    if (op->regions.empty() || (pass.adds_writes && !op->def->is_routine())) continue;
    op = pass::RewriteRegions({{}, {op}}, [&](const Program& region, const IdSet& outputs) {
      return pass.rewrite_region(RewriteRegions(pass, region), outputs);
    })[0];
  }
  return {program.GetInputs(), std::move(ops), program.outputs()};
}

Program Rewrite(const Pass& pass, const Program& program, const IdSet& fetched,
                const Target& target) {
  if (pass.rewrite == nullptr)
    throw ValueError("expected a pass that rewrites a program, got ", pass.name,
                     ", which needs a Graph");
  if (pass.targets == (target.arch == Target::Arch::NVGPU ? Targets::kCpu : Targets::kGpu))
    return program;
  Program rewritten =
      OnDeepStack([&] { return pass.rewrite(RewriteRegions(pass, program), fetched); });
  Dump(Str(pass.name, ".txt"), [&] { return rewritten.str(); });
  return rewritten;
}

void Apply(const Pass& pass, fusion::Graph& graph) {
  if (pass.on_groups == nullptr)
    return graph.Replace(Rewrite(pass, graph.program(), graph.fetch_ids(), graph.target()));
  pass.on_groups(graph);
  Dump(Str(pass.name, ".txt"), [&] {
    return Join(graph.fusion_groups, "\n", [](const fusion::Group& group) {
      return Join(group.ops, "", [](const graph::Instruction& op) { return op->str() + "\n"; });
    });
  });
}

}  // namespace

// Without AutoCast, since every op widens 16-bit floats by itself, and without the passes that fold
// views and adds into a matmul, since fusion does that.
PassNames DefaultProgramPasses() {
  return {"TranslateSpellings", "SimplifyRegions",  "LoopScalarMaps",     "BatchMaps",
          "SinkIntoRegions",    "BatchNormFolding", "Decomposer",         "DeadCodeEliminate",
          "RemoveIdentity",     "CastCollapsing",   "TransposeCollapsing"};
}

// Without CINN's two fusion passes, since stitching makes their merges with fewer estimates.
PassNames DefaultGraphPasses() {
  return {"AlterLayout",
          "ConvolveInputGradients",
          "IntegerProducts",
          "WinogradConvolution",
          "NarrowDotMerger",
          "ConstPropagate",
          "ConstantFolding",
          "SinkFoldedConstants",
          "CommonSubexpressionEliminationPass",
          "SimplifyFoldedRegions",
          "ExpandSmallRoutines",
          "InterchangeLoops",
          "HoistInvariants",
          "DCE",
          "WriteInPlace",
          "ForwardWrites",
          "ParallelizeLoops",
          "SplitPairWrites",
          "DoubleBufferStencils",
          "ArrangeCarriedArrays",
          "CarryRecurrences",
          "StitchFusionPass",
          "AttentionFusionPass"};
}

PassNames DefaultOpFusionPasses() { return {"OpFusionPass", "FusionMergePass"}; }

fusion::Graph Optimize(Program* program, const IdSet& fetched, const Target& target,
                       const PassNames& passes) {
  PassNames program_passes = passes.empty() ? DefaultProgramPasses() : PassNames();
  PassNames graph_passes = passes.empty() ? DefaultGraphPasses() : PassNames();
  for (const std::string& name : passes)
    (IsProgramPass(FindPass(name).name) ? program_passes : graph_passes).push_back(name);
  Dump("program.txt", [&] { return program->str(); });
  frontend::ProgramPass::Apply(program, fetched, target, program_passes);
  return RunGraphPasses(*program, fetched, target, graph_passes);
}

PassNames GroupingPasses(const PassNames& passes) {
  PassNames grouping = passes.empty() ? DefaultGraphPasses() : passes;
  std::erase_if(grouping, [](const std::string& name) {
    const auto on_groups = FindPass(name).on_groups;
    return on_groups == nullptr ||
           on_groups == frontend::CheckAccuracy;  // Its ops are there already.
  });
  return grouping;
}

fusion::Graph RunGraphPasses(const Program& program, const IdSet& fetched, const Target& target,
                             const PassNames& passes) {
  fusion::Graph graph(program, fetched, target);
  hlir::framework::ApplyPasses(&graph, passes);
  if (graph.fusion_groups.empty()) graph.Apply(fusion::KeepApart);
  return graph;
}

}  // namespace cinn::compiler

namespace cinn::frontend {

void ProgramPass::Apply(Program* program, const IdSet& fetch_ids, const Target& target,
                        const compiler::PassNames& names) {
  graph::ops::ExpectNoComplex(*program);
  Program rewritten = *program;
  for (const std::string& name : names)
    rewritten = Rewrite(compiler::FindPass(name), rewritten, fetch_ids, target);
  *program = std::move(rewritten);
}

}  // namespace cinn::frontend

namespace cinn::hlir::framework {

void ApplyPass(Graph* graph, const std::string& name) {
  RunOnDeepStack([&] { Apply(compiler::FindPass(name), *graph); });
}

void ApplyPasses(Graph* graph, const compiler::PassNames& names) {
  for (const std::string& name : names) ApplyPass(graph, name);
}

}  // namespace cinn::hlir::framework
