// The compile itself: passes, then a kernel for each group, then the plan that launches them.
#include "cinn/compiler/executable.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "cinn/common/deep_stack.h"
#include "cinn/common/interrupt.h"
#include "cinn/compiler/back_end.h"
#include "cinn/compiler/dump.h"
#include "cinn/compiler/explain.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/compiler/plain_steps.h"
#include "cinn/compiler/plan_builder.h"
#include "cinn/compiler/source.h"
#include "cinn/frontend/op.h"
#include "cinn/fusion/chains.h"
#include "cinn/runtime/allowance.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::compiler {
namespace {

using frontend::Program;
using frontend::Variable;
using frontend::Variables;
using runtime::Plan;

struct CompiledPart {
  std::vector<kernel::Buffer> buffers;
  Prepare prepare;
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
  std::shared_ptr<Source> source;
};

Job JobFor(const fusion::Graph& graph, const Signature& signature, PassNames grouping_passes) {
  Job job{graph.target(), signature, graph.uses_memcpy, NeededGroups(graph)};
  if (graph.joins_chains) job.groups = JoinChains(std::move(job.groups), graph.fetch_ids());
  job.report = Explain(signature, graph, job.groups);
  job.source = std::make_shared<Source>(
      Rewritten{graph.target(), graph.program(), signature, std::move(grouping_passes)});
  return job;
}

/// Leaves `program` as the program passes do.
Job Group(Program* program, const Variables& feeds, const Variables& outputs, const Target& target,
          const PassNames& passes) {
  const Signature signature = SignatureOf(*program, feeds, outputs);
  return JobFor(Optimize(program, IdsOf(signature.outputs), target, passes), signature,
                GroupingPasses(passes));
}

/// Each constant among the group's ops stays as it is, unless every part that reads it has packed
/// it in a way that can be undone.
std::vector<HeldConstant> ConstantsHeld(const fusion::Group& group, const CompiledKernel& parts) {
  std::vector<HeldConstant> constants;
  for (const frontend::Instruction& op : group.ops) {
    const auto* values = std::get_if<Tensor>(op->FindAttr(frontend::attr::kValues.name));
    if (values == nullptr) continue;
    const HeldConstant as_it_is{{values->data(), values->bytes()}, values->type(), *values};
    const size_t count = constants.size();
    for (const CompiledPart& part : parts) {
      for (const kernel::Buffer& buffer : part.buffers) {
        if (buffer.is_output || buffer.variable.id() != op->output().id()) continue;
        constants.push_back(as_it_is);
        if (!buffer.unpack) continue;
        constants.back().held = buffer.constant;
        constants.back().unpack = buffer.unpack;
      }
    }
    if (constants.size() == count) constants.push_back(as_it_is);
  }
  return constants;
}

CompiledKernel CompileKernel(const fusion::Group& group, const Job& job, const BackEnd& back_end,
                             KernelReport& report) {
  const frontend::Operation& op = *group.ops[0];
  const AddLaunches plain = AsPlainStep(group, job.target, job.uses_memcpy, report);
  if (plain || op.def->is_routine()) {
    CompiledPart routine{
        .prepare = WithoutPacking(plain ? plain : CompileRoutine(op, job.target, report))};
    for (const Variable& input : op.inputs) routine.buffers.push_back({input});
    for (const Variable& output : op.outputs) routine.buffers.push_back({output});
    return {std::move(routine)};
  }
  CompiledKernel compiled;
  for (const kernel::Kernel& part : PartsOf(group)) {
    const bool is_first = compiled.empty();
    KernelReport own{is_first ? report.name : Str(report.name, "_part", compiled.size())};
    Dump(own.name + "_kernel.txt", [&] { return part.str(); });
    compiled.push_back({part.buffers, back_end(part, own)});
    report.schedule += (is_first ? "" : "\n") + own.schedule;
    report.source =
        is_first ? own.source : SharedText(Str(report.source.str(), "\n", own.source.str()));
  }
  return compiled;
}

/// One for each group, compiled in parallel.
std::vector<CompiledKernel> CompileKernels(Job& job, const BackEnd& back_end,
                                           const Progress& progress) {
  const std::vector<fusion::Group>& groups = job.groups;
  Report& report = job.report;
  std::atomic<size_t> done = 0;
  std::atomic<bool> has_failed = false;
  std::vector<CompiledKernel> kernels(groups.size());
  std::vector<std::exception_ptr> errors(groups.size());
  const int threads =
      runtime::ThreadsWithRoom(std::min(runtime::NumThreads(), static_cast<int>(groups.size())));
  runtime::ParallelFor(std::ssize(groups), threads, [&](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end && !has_failed; ++i) {
      try {
        Interruptible::Poll();
        kernels[i] =
            OnDeepStack([&] { return CompileKernel(groups[i], job, back_end, report.kernels[i]); });
        if (progress) progress(++done, groups.size());
      } catch (const kernel::TooComplex& why) {
        errors[i] = std::make_exception_ptr(Error(
            ErrorKind::kNotImplemented, Str(report.kernels[i].name, ": as a kernel, ", why.what(),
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
  return kernels;
}

void AddKernel(const fusion::Group& group, CompiledKernel& kernel, PlanBuilder& plan) {
  const frontend::IdSet outputs = IdsOf(group.outputs);
  std::unordered_map<std::string, int> stored;  // What passes between the parts.
  const auto buffer_of = [&](const kernel::Buffer& buffer) {
    const Variable& value = buffer.variable;
    if (buffer.constant.defined()) return plan.AddConstant(value, buffer.constant);
    if (buffer.is_output && !outputs.contains(value.id()))
      stored[value.id()] = plan.AddTemporary(value.id(), value.type(), value.shape());
    return stored.contains(value.id()) ? stored[value.id()] : plan.BufferOf(value);
  };
  for (CompiledPart& part : kernel) {
    const AddLaunches add_launches = part.prepare(part.buffers);
    std::vector<int> arguments;
    std::ranges::transform(part.buffers, std::back_inserter(arguments), buffer_of);
    add_launches(std::move(arguments), plan);
  }
}

Executable Generate(Job job, const Progress& progress) {
  const bool on_gpu = job.target.arch == Target::Arch::NVGPU;
  const BackEnd back_end = on_gpu ? GpuBackEnd(job.target) : CpuBackEnd(job.target, job.signature);
  std::vector<CompiledKernel> kernels = CompileKernels(job, back_end, progress);
  PlanBuilder builder(job.signature);
  for (size_t i = 0; i < kernels.size(); ++i) {
    Interruptible::Poll();
    AddKernel(job.groups[i], kernels[i], builder);
    job.report.kernels[i].end_step = builder.step_count();
    for (const HeldConstant& constant : ConstantsHeld(job.groups[i], kernels[i]))
      job.source->Hold(constant);
    // Kernels pack in turn and then let go, so that only one weight at a time is held twice.
    job.groups[i] = {};
    kernels[i] = {};
  }
  Plan plan = std::move(builder).Build();
  plan.on_gpu = on_gpu;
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
