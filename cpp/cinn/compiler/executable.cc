// The compile itself: passes, then a kernel for each group, then the plan that launches them.
#include "cinn/compiler/executable.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "cinn/compiler/back_end.h"
#include "cinn/compiler/dump.h"
#include "cinn/compiler/explain.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/compiler/plain_steps.h"
#include "cinn/compiler/plan_builder.h"
#include "cinn/frontend/op.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::compiler {
namespace {

using frontend::Program;
using frontend::Variable;
using frontend::Variables;
using runtime::Plan;

struct CompiledPart {
  std::vector<kernel::Buffer> buffers;
  AddLaunches add_launches;
};
using CompiledKernel = std::vector<CompiledPart>;

/// Passes that leave dead code in leave groups that nothing needs, whose inputs may not be fed.
std::vector<fusion::Group> NeededGroups(const fusion::Graph& graph) {
  frontend::IdSet needed = graph.fetch_ids();
  std::vector<fusion::Group> groups;
  for (size_t i = graph.fusion_groups.size(); i-- > 0;) {
    fusion::Group group = graph.fusion_groups[i];
    std::erase_if(group.outputs,
                  [&](const Variable& output) { return !needed.contains(output.id()); });
    if (group.outputs.empty() && !group.ops[0]->def->has_effects) continue;
    for (const Variable& input : group.inputs) needed.insert(input.id());
    groups.push_back(std::move(group));
  }
  std::ranges::reverse(groups);
  return groups;
}

/// All that code generation needs. It holds the program's ops, and so its weights, only in the
/// groups.
struct Job {
  Target target;
  Signature signature;
  bool uses_memcpy = false;
  std::vector<fusion::Group> groups;
  Report report;
};

/// Leaves `program` as the program passes do.
Job Group(Program* program, const Variables& feeds, const Variables& outputs, const Target& target,
          const std::vector<std::string>& passes) {
  Job job{target, SignatureOf(*program, feeds, outputs)};
  const fusion::Graph graph = Optimize(program, IdsOf(job.signature.outputs), target, passes);
  job.uses_memcpy = graph.uses_memcpy;
  job.groups = NeededGroups(graph);
  job.report = Explain(job.signature, graph, job.groups);
  return job;
}

CompiledKernel CompileKernel(const fusion::Group& group, const Job& job, const BackEnd& back_end,
                             KernelReport& report) {
  const frontend::Operation& op = *group.ops[0];
  const AddLaunches plain = AsPlainStep(group, job.target, job.uses_memcpy, report);
  if (plain || op.def->is_routine()) {
    CompiledPart routine{.add_launches = plain ? plain : CompileRoutine(op, job.target, report)};
    for (const Variable& input : op.inputs) routine.buffers.push_back({input});
    for (const Variable& output : op.outputs) routine.buffers.push_back({output});
    return {std::move(routine)};
  }
  CompiledKernel compiled;
  for (kernel::Kernel& part : Lower(group.ops, group.outputs, kernel::Limits::kNone)) {
    const bool is_first = compiled.empty();
    KernelReport own{is_first ? report.name : Str(report.name, "_part", compiled.size())};
    Dump(own.name + "_kernel.txt", [&] { return part.str(); });
    AddLaunches add_launches = back_end(part, own);
    compiled.push_back({part.buffers, std::move(add_launches)});
    report.schedule += (is_first ? "" : "\n") + own.schedule;
    report.source += (is_first ? "" : "\n") + own.source;
  }
  return compiled;
}

/// One for each group, compiled in parallel. A group's ops are dropped once it is done, which frees
/// the weights that were packed.
std::vector<CompiledKernel> CompileKernels(Job& job, const BackEnd& back_end,
                                           const Progress& progress) {
  std::vector<fusion::Group>& groups = job.groups;
  Report& report = job.report;
  std::atomic<size_t> done = 0;
  std::vector<CompiledKernel> kernels(groups.size());
  std::vector<std::exception_ptr> errors(groups.size());
  runtime::ParallelFor(
      std::ssize(groups), runtime::NumThreads(), [&](int64_t begin, int64_t end, int) {
        for (int64_t i = begin; i < end; ++i) {
          try {
            kernels[i] = CompileKernel(groups[i], job, back_end, report.kernels[i]);
            groups[i].ops.clear();
            if (progress) progress(++done, groups.size());
          } catch (const kernel::TooComplex& why) {
            errors[i] = std::make_exception_ptr(
                Error(ErrorKind::kNotImplemented,
                      Str(report.kernels[i].name, ": as a kernel, ", why.what(),
                          "; the pass Decomposer splits such ops")));
          } catch (...) {
            errors[i] = std::current_exception();
          }
        }
      });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return kernels;
}

void AddKernel(const fusion::Group& group, const CompiledKernel& kernel, PlanBuilder& plan) {
  const frontend::IdSet outputs = IdsOf(group.outputs);
  std::unordered_map<std::string, int> stored;  // What passes between the parts.
  const auto buffer_of = [&](const kernel::Buffer& buffer) {
    const Variable& value = buffer.variable;
    if (buffer.constant.defined()) return plan.AddConstant(value, buffer.constant);
    if (buffer.is_output && !outputs.contains(value.id()))
      stored[value.id()] = plan.AddTemporary(value.id(), value.type(), value.shape());
    return stored.contains(value.id()) ? stored[value.id()] : plan.BufferOf(value);
  };
  for (const CompiledPart& part : kernel) {
    std::vector<int> arguments;
    std::ranges::transform(part.buffers, std::back_inserter(arguments), buffer_of);
    part.add_launches(std::move(arguments), plan);
  }
}

Executable Generate(Job job, const Progress& progress) {
  const bool on_gpu = job.target.arch == Target::Arch::NVGPU;
  const BackEnd back_end = on_gpu ? GpuBackEnd(job.target) : CpuBackEnd(job.target, job.signature);
  const std::vector<CompiledKernel> kernels = CompileKernels(job, back_end, progress);
  PlanBuilder builder(job.signature);
  for (size_t i = 0; i < kernels.size(); ++i) {
    AddKernel(job.groups[i], kernels[i], builder);
    job.report.kernels[i].end_step = builder.step_count();
  }
  Plan plan = std::move(builder).Build();
  plan.on_gpu = on_gpu;
  job.report.temporary_bytes = plan.arena_bytes;
  return {std::move(plan), std::move(job.report)};
}

}  // namespace

Executable CompileInPlace(Program* program, const Variables& feeds, const Variables& outputs,
                          const Target& target, const std::vector<std::string>& passes) {
  Program optimized = *program;
  Executable executable = Generate(Group(&optimized, feeds, outputs, target, passes), {});
  *program = std::move(optimized);
  return executable;
}

Executable Compile(Program program, const Variables& outputs, const Target& target,
                   const std::vector<std::string>& passes, const Progress& progress) {
  Job job = Group(&program, Variables(program.GetInputs()), outputs, target, passes);
  program = {};
  return Generate(std::move(job), progress);
}

}  // namespace cinn::compiler
