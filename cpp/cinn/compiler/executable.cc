// The compile itself: passes, then a kernel for each group, then the plan that launches them.
#include "cinn/compiler/executable.h"

#include <algorithm>
#include <exception>

#include "cinn/backend/cpu/jit.h"
#include "cinn/backend/cpu/loop_program.h"
#include "cinn/compiler/dump.h"
#include "cinn/compiler/explain.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/compiler/plan_builder.h"
#include "cinn/frontend/op.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::compiler {
namespace {

using backend::cpu::LoopProgram;
using backend::cpu::Processor;
using frontend::Program;
using frontend::Variable;
using frontend::Variables;
using runtime::Plan;

struct CompiledKernel {
  std::vector<kernel::Buffer> buffers;
  LoopProgram loops;
  backend::cpu::MachineCode code;
};

bool IsRoutine(const fusion::Group& group) { return group.ops[0]->def->is_routine(); }

/// Passes that leave dead code in leave groups that nothing needs, whose inputs may not be fed.
std::vector<fusion::Group> NeededGroups(const fusion::Graph& graph) {
  frontend::IdSet needed = graph.fetch_ids();
  std::vector<fusion::Group> groups;
  for (size_t i = graph.fusion_groups.size(); i-- > 0;) {
    fusion::Group group = graph.fusion_groups[i];
    std::erase_if(group.outputs,
                  [&](const Variable& output) { return !needed.contains(output.id()); });
    if (group.outputs.empty() && !IsRoutine(group)) continue;
    for (const Variable& input : group.inputs) needed.insert(input.id());
    groups.push_back(std::move(group));
  }
  std::ranges::reverse(groups);
  return groups;
}

/// Also puts the source and the schedule in `report`.
CompiledKernel CompileKernel(const fusion::Group& group, const Signature& signature,
                             const Processor& processor, KernelReport& report) {
  const kernel::Kernel kernel = Lower(group.ops, group.outputs, kernel::Limits::kNone);
  Dump(report.name + "_kernel.txt", [&] { return kernel.str(); });
  LoopProgram loops = BuildLoops(kernel, processor);
  Dump(report.name + "_loops.txt", [&] {
    return Join(loops.phases, "\n",
                [](const LoopProgram::Phase& phase) { return BlockStr(phase.body); });
  });
  report.schedule = Join(loops.phases, "\n", &LoopProgram::Phase::schedule);
  report.source = EmitModule(loops, signature.symbols);
  Dump(report.name + ".ll", [&] { return report.source; });
  return {kernel.buffers, std::move(loops), CompileModule(report.source, processor)};
}

/// One for each group, compiled in parallel. That of a routine is empty.
std::vector<CompiledKernel> CompileKernels(const std::vector<fusion::Group>& groups,
                                           const Signature& signature, const Processor& processor,
                                           Report& report) {
  std::vector<CompiledKernel> kernels(groups.size());
  std::vector<std::exception_ptr> errors(groups.size());
  runtime::ParallelFor(
      std::ssize(groups), runtime::NumThreads(), [&](int64_t begin, int64_t end, int) {
        for (int64_t i = begin; i < end; ++i) {
          try {
            if (!IsRoutine(groups[i]))
              kernels[i] = CompileKernel(groups[i], signature, processor, report.kernels[i]);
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

void AddLaunches(const CompiledKernel& kernel, PlanBuilder& plan) {
  std::vector<int> arguments;
  for (const kernel::Buffer& buffer : kernel.buffers) {
    arguments.push_back(buffer.constant.defined()
                            ? plan.AddConstant(buffer.variable, buffer.constant)
                            : plan.BufferOf(buffer.variable));
  }
  for (const LoopProgram::Buffer& table :
       std::span(kernel.loops.buffers).subspan(arguments.size())) {
    if (!table.in_scratch)
      arguments.push_back(plan.AddTemporary("table", table.type, {table.size}));
  }
  for (size_t i = 0; i < kernel.loops.phases.size(); ++i) {
    const LoopProgram::Phase& phase = kernel.loops.phases[i];
    plan.AddStep(
        Plan::Launch{(*kernel.code)[i], arguments, phase.tasks, phase.scratch_bytes, phase.work},
        arguments);
  }
}

void AddPackedCall(const frontend::Operation& op, PlanBuilder& plan) {
  const std::string& name = op[frontend::attr::kFunction];
  const std::optional<PackedFunc> function = Registry::Get(name);
  if (!function)
    throw ValueError(op.op_type(), ": expected the name of a registered function, got ",
                     Quote(name));
  Plan::PackedCall call{name, *function};
  for (const Variable& input : op.inputs) call.inputs.push_back(plan.BufferOf(input));
  for (const Variable& output : op.outputs) call.outputs.push_back(plan.BufferOf(output));
  std::vector<int> uses = call.inputs;
  uses.insert(uses.end(), call.outputs.begin(), call.outputs.end());
  plan.AddStep(std::move(call), uses);
}

}  // namespace

Executable CompileInPlace(Program* program, const Variables& feeds, const Variables& outputs,
                          const Target& target, const std::vector<std::string>& passes) {
  if (target.arch != common::DefaultHostTarget().arch)
    throw Error(ErrorKind::kNotImplemented,
                Str("expected the host's CPU as the target, got ", target));
  const Processor processor = backend::cpu::ChosenProcessor();
  Signature signature = SignatureOf(*program, feeds, outputs);
  if (!processor.missing.empty()) {
    signature.requirements.push_back(
        {-1, Str("this program was compiled for CINN_CPU_FEATURES that this CPU lacks: ",
                 processor.missing)});
  }
  Program optimized = *program;
  const fusion::Graph graph = Optimize(&optimized, IdsOf(signature.outputs), target, passes);
  const std::vector<fusion::Group> groups = NeededGroups(graph);

  Report report = Explain(graph, groups);
  const std::vector<CompiledKernel> kernels = CompileKernels(groups, signature, processor, report);
  PlanBuilder builder(signature);
  for (size_t i = 0; i < groups.size(); ++i) {
    IsRoutine(groups[i]) ? AddPackedCall(*groups[i].ops[0], builder)
                         : AddLaunches(kernels[i], builder);
  }
  Plan plan = std::move(builder).Build();
  for (const CompiledKernel& kernel : kernels) plan.code.push_back(kernel.code);
  report.temporary_bytes = plan.arena_bytes;
  *program = std::move(optimized);
  return {std::move(plan), std::move(report)};
}

Executable Compile(Program program, const Variables& outputs, const Target& target,
                   const std::vector<std::string>& passes) {
  return CompileInPlace(&program, Variables(program.GetInputs()), outputs, target, passes);
}

}  // namespace cinn::compiler
