// The compile itself: passes, then a kernel for each group, then the plan that launches them.
#include "cinn/compiler/executable.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "cinn/common/deep_stack.h"
#include "cinn/common/interrupt.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/compiler/plan/block_steps.h"
#include "cinn/compiler/plan/plain_steps.h"
#include "cinn/compiler/plan/plan_builder.h"
#include "cinn/compiler/plan/successions.h"
#include "cinn/compiler/plan/twins.h"
#include "cinn/compiler/report/dump.h"
#include "cinn/compiler/report/explain.h"
#include "cinn/compiler/report/plan_text.h"
#include "cinn/compiler/saving/source.h"
#include "cinn/fusion/chains.h"
#include "cinn/fusion/structure.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/kernel/factors.h"
#include "cinn/runtime/allowance.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::compiler {
namespace {

using graph::Program;
using graph::Variable;
using graph::Variables;
using runtime::Plan;

/// Passes that leave dead code in leave groups that nothing needs, whose inputs may not be fed.
std::vector<fusion::Group> NeededGroups(const fusion::Graph& graph) {
  graph::IdSet needed = graph.fetch_ids();
  std::vector<fusion::Group> groups;
  for (size_t i = graph.fusion_groups.size(); i-- > 0;) {
    fusion::Group group = graph.fusion_groups[i];
    std::erase_if(group.outputs,
                  [&](const Variable& output) { return !needed.contains(output.id()); });
    if (group.outputs.empty() && !group.ops[0]->has_effects()) continue;
    if (group.ops[0]->op_type() == "require") continue;
    for (const Variable& input : group.inputs) needed.insert(input.id());
    groups.push_back(std::move(group));
  }
  std::ranges::reverse(groups);
  return groups;
}

/// Groups the ops of the graph's regions by `passes`, as the graph's own were. The names of its
/// kernels start with `prefix`.
Block BlockOf(const fusion::Graph& graph, const Variables& inputs, const Variables& outputs,
              const PassNames& passes, const std::string& prefix, Report& report) {
  std::vector<fusion::Group> groups = NeededGroups(graph);
  if (graph.joins_chains) groups = JoinChains(std::move(groups), graph.fetch_ids());
  report = Explain(inputs, outputs, graph, groups, prefix);
  Block block{inputs, outputs, RequiredIn(graph.program())};
  for (fusion::Group& group : groups) {
    KernelReport& own = report.kernels[block.nodes.size()];
    Node& node = block.nodes.emplace_back(Node{.group = std::move(group), .report = &own});
    const graph::Operation& op = *node.group.ops[0];
    if (!op.def->is_routine()) continue;
    own.regions.resize(op.regions.size());
    for (const Program& region : op.regions) {
      Report& inner = own.regions[node.regions.size()];
      const std::string numbers = Str(own.name.substr(0, own.name.find('_')), ".",
                                      op.regions.size() > 1 ? Str(node.regions.size(), ".") : "");
      node.regions.push_back(
          BlockOf(RunGraphPasses(region, IdsOf(region.outputs()), graph.target(), passes),
                  region.GetInputs(), region.outputs(), passes, numbers, inner));
    }
  }
  return block;
}

/// All that code generation needs. It holds the program's ops, and so its weights, only in the
/// groups.
struct Job {
  Target target;
  Signature signature;
  bool uses_memcpy = false;
  Block block;
  Report report;
  std::shared_ptr<Source> source;
};

Job JobFor(const fusion::Graph& graph, Signature signature, PassNames grouping_passes) {
  AddNewSymbols(graph.program(), signature);
  Job job{graph.target(), signature, graph.uses_memcpy};
  job.block = BlockOf(graph, signature.inputs, signature.outputs, grouping_passes, "k", job.report);
  job.source = std::make_shared<Source>(
      Rewritten{graph.target(), graph.program(), signature, std::move(grouping_passes)});
  return job;
}

/// Leaves `program` as the program passes do.
Job Group(Program* program, const Variables& feeds, const Variables& outputs, const Target& target,
          const PassNames& passes) {
  Signature signature = SignatureOf(*program, feeds, outputs);
  *program = WithRequirements(*program, signature);
  SplitComplex(*program, signature);
  return JobFor(Optimize(program, IdsOf(signature.outputs), target, passes), signature,
                GroupingPasses(passes));
}

/// Each constant among the group's ops stays as it is, unless every part that reads it has packed
/// it in a way that can be undone.
std::vector<HeldConstant> ConstantsHeld(const Node& node) {
  std::vector<HeldConstant> constants;
  const auto hold = [&](const graph::Operation& op) {
    const auto* values = std::get_if<Tensor>(op.FindAttr(graph::attr::kValues.name));
    if (values == nullptr) return;
    const HeldConstant as_it_is{{values->data(), values->bytes()}, *values};
    const size_t count = constants.size();
    for (const CompiledPart& part : node.parts) {
      for (const kernel::Buffer& buffer : part.buffers) {
        if (buffer.is_output || buffer.variable.id() != op.output().id()) continue;
        constants.push_back(as_it_is);
        if (!buffer.unpack) continue;
        constants.back().held = buffer.constant;
        constants.back().unpack = buffer.unpack;
      }
    }
    if (constants.size() == count) constants.push_back(as_it_is);
  };
  if (!node.regions.empty()) return {};  // Its own nodes have held them.
  for (const graph::Instruction& op : node.group.ops) ForEachOp(*op, hold);
  return constants;
}

/// A kernel or a routine.
struct Leaf {
  Node* node;
  bool in_loop;
  std::vector<Succession> successions;
  const Node* twin = nullptr;  // An earlier one of the same structure.
};

/// `owner` is the op of a region, and null for the program.
void CollectLeaves(Block& block, const graph::Operation* owner, bool in_loop,
                   std::vector<Leaf>& leaves) {
  for (Node& node : block.nodes) {
    const graph::Operation& op = *node.group.ops[0];
    if (node.regions.empty())
      leaves.push_back({&node, in_loop,
                        in_loop ? SuccessionsIn(node, block, *owner) : std::vector<Succession>()});
    for (Block& region : node.regions)
      CollectLeaves(region, &op, in_loop || graph::ops::IsLoop(op), leaves);
  }
}

std::vector<CompiledPart> CompileLeaf(const Leaf& leaf, const Job& job, const BackEnd& back_end) {
  const fusion::Group& group = leaf.node->group;
  KernelReport& report = *leaf.node->report;
  if (auto parts = leaf.twin ? PartsForTwin(*leaf.twin, group) : std::nullopt) {
    Dump(report.name + "_kernel.txt", [&] { return Str("as ", leaf.twin->report->name); });
    report.schedule = leaf.twin->report->schedule;
    report.source = leaf.twin->report->source;
    return *std::move(parts);
  }
  const graph::Operation& op = *group.ops[0];
  const bool is_cpu_launch = !leaf.in_loop && job.target.arch != Target::Arch::NVGPU;
  const AddLaunches lengthening =
      is_cpu_launch ? AsLengthening(group, job.signature.inputs, report) : AddLaunches();
  const AddLaunches plain =
      lengthening ? lengthening : AsPlainStep(group, job.target, job.uses_memcpy, report);
  if (plain || op.def->is_routine()) {
    CompiledPart routine{
        .prepare = WithoutPacking(plain ? plain : CompileRoutine(op, job.target, report)),
        .lengthens = static_cast<bool>(lengthening)};
    for (const Variable& input : op.inputs) routine.buffers.push_back({input});
    for (const Variable& output : op.outputs) routine.buffers.push_back({output});
    return {std::move(routine)};
  }
  std::vector<CompiledPart> compiled;
  std::vector<kernel::Kernel> parts = PartsOf(group);
  for (kernel::Kernel& part : parts) {
    if (is_cpu_launch) LoadFactors(part);
    const bool is_first = compiled.empty();
    KernelReport own{is_first ? report.name : Str(report.name, "_part", compiled.size())};
    Dump(own.name + "_kernel.txt", [&] { return part.str(); });
    Setting setting{leaf.in_loop};
    if (&part == &parts.back()) setting.reuses = ReusesIn(part, leaf.successions);
    Prepare prepare = back_end.compile_kernel(part, setting, own);
    compiled.push_back({part.buffers, std::move(prepare), std::move(setting.reuses)});
    report.schedule += (is_first ? "" : "\n") + own.schedule;
    report.source =
        is_first ? own.source : SharedText(Str(report.source.str(), "\n", own.source.str()));
  }
  return compiled;
}

/// In a loop, or as a lone op, what a group compiles to also depends on its surroundings.
void FindTwins(std::vector<Leaf>& leaves) {
  std::unordered_map<std::string, const Node*> firsts;
  for (Leaf& leaf : leaves) {
    if (leaf.in_loop || leaf.node->group.ops.size() == 1) continue;
    std::string structure = StructureOf(leaf.node->group);
    if (structure.empty()) continue;
    const auto [first, is_new] = firsts.try_emplace(std::move(structure), leaf.node);
    if (!is_new) leaf.twin = first->second;
  }
}

/// They compile in parallel. `count` is called for each that is done.
void CompileAll(std::span<const Leaf> leaves, const Job& job, const BackEnd& back_end,
                const std::function<void()>& count) {
  std::atomic<bool> has_failed = false;
  std::vector<std::exception_ptr> errors(leaves.size());
  const int threads =
      runtime::ThreadsWithRoom(std::min(runtime::NumThreads(), static_cast<int>(leaves.size())));
  runtime::ParallelFor(std::ssize(leaves), threads, [&](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end && !has_failed; ++i) {
      Node& node = *leaves[i].node;
      try {
        Interruptible::Poll();
        node.parts = OnDeepStack([&] { return CompileLeaf(leaves[i], job, back_end); });
        count();
      } catch (const kernel::TooComplex& why) {
        errors[i] = std::make_exception_ptr(
            Error(ErrorKind::kNotImplemented, Str(node.report->name, ": as a kernel, ", why.what(),
                                                  "; the pass Decomposer splits such ops")));
      } catch (...) {
        errors[i] = std::current_exception();
      }
      if (errors[i]) has_failed = true;
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void CompileLeaves(Job& job, const BackEnd& back_end, const Progress& progress) {
  std::vector<Leaf> leaves;
  CollectLeaves(job.block, nullptr, /*in_loop=*/false, leaves);
  if (job.target.arch != Target::Arch::NVGPU) FindTwins(leaves);
  std::atomic<size_t> done = 0;
  const auto count = [&] {
    if (progress) progress(++done, leaves.size());
  };
  const auto twins = std::ranges::stable_partition(leaves, std::logical_not(), &Leaf::twin);
  CompileAll({leaves.begin(), twins.begin()}, job, back_end, count);
  if (!twins.empty()) CompileAll(twins, job, back_end, count);
}

Executable Generate(Job job, const Progress& progress) {
  const bool on_gpu = job.target.arch == Target::Arch::NVGPU;
  const BackEnd back_end = on_gpu ? GpuBackEnd(job.target) : CpuBackEnd(job.target, job.signature);
  CompileLeaves(job, back_end, progress);
  PlanBuilder builder(job.signature);
  std::vector<KernelReport*> loops;  // The outermost ones.
  AddSteps(job.block, builder, [&](Node& node) {
    node.report->end_step = builder.step_count();
    if (!builder.in_loop() && loops.size() < builder.nests().size()) loops.push_back(node.report);
    for (const HeldConstant& constant : ConstantsHeld(node)) job.source->Hold(constant);
    // Kernels pack in turn and then let go, so that only one weight at a time is held twice.
    node = {};
  });
  Plan plan = builder.Build();
  plan.on_gpu = on_gpu;
  Dump("plan.txt", [&] { return PlanStr(plan); });
  for (size_t i = 0; back_end.compile_loop && i < loops.size(); ++i)
    back_end.compile_loop(plan, builder.nests()[i], *loops[i]);
  for (const int64_t argument : job.signature.complex) {
    Plan::Buffer& buffer = plan.buffers[argument];
    buffer.type = common::Complex(2 * buffer.type.bits());
    buffer.shape.pop_back();
  }
  job.report.temporary_bytes = plan.arena_bytes;
  return {std::move(plan), std::move(job.report), std::move(job.source)};
}

}  // namespace

Executable CompileInPlace(Program* program, const Variables& feeds, const Variables& outputs,
                          const Target& target, const std::vector<std::string>& passes) {
  Program optimized = *program;
  Executable executable =
      OnDeepStack([&] { return Generate(Group(&optimized, feeds, outputs, target, passes), {}); });
  *program = std::move(optimized);
  return executable;
}

Executable Compile(Program program, const Variables& outputs, const Target& target,
                   const std::vector<std::string>& passes, const Progress& progress) {
  return OnDeepStack([&] {
    Job job = Group(&program, Variables(program.GetInputs()), outputs, target, passes);
    program = {};
    return Generate(std::move(job), progress);
  });
}

Executable CompileRewritten(Rewritten rewritten) {
  return OnDeepStack([&] {
    Job job = JobFor(RunGraphPasses(rewritten.program, IdsOf(rewritten.signature.outputs),
                                    rewritten.target, rewritten.grouping_passes),
                     rewritten.signature, rewritten.grouping_passes);
    rewritten = {};
    return Generate(std::move(job), {});
  });
}

Executable Executable::WithOutputNames(std::vector<std::string> names) && {
  if (!names.empty() && names.size() != plan_.output_count)
    throw ValueError("expected names for ", plan_.output_count, " outputs, got ", names.size());
  output_names_ = std::move(names);
  return std::move(*this);
}

}  // namespace cinn::compiler
