// The compile itself: passes, then a kernel for each group, then the plan that launches them.
#include "cinn/compiler/executable.h"

#include <algorithm>
#include <exception>

#include "cinn/compiler/back_end.h"
#include "cinn/compiler/dump.h"
#include "cinn/compiler/explain.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/compiler/plan_builder.h"
#include "cinn/frontend/op.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::compiler {
namespace {

using frontend::Program;
using frontend::Variable;
using frontend::Variables;
using runtime::Plan;

struct CompiledKernel {
  std::vector<kernel::Buffer> buffers;
  AddLaunches add_launches;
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

CompiledKernel CompileKernel(const fusion::Group& group, const BackEnd& back_end,
                             KernelReport& report) {
  const kernel::Kernel kernel = Lower(group.ops, group.outputs, kernel::Limits::kNone);
  Dump(report.name + "_kernel.txt", [&] { return kernel.str(); });
  return {kernel.buffers, back_end(kernel, report)};
}

/// One for each group, compiled in parallel. That of a routine is empty.
std::vector<CompiledKernel> CompileKernels(const std::vector<fusion::Group>& groups,
                                           const BackEnd& back_end, Report& report) {
  std::vector<CompiledKernel> kernels(groups.size());
  std::vector<std::exception_ptr> errors(groups.size());
  runtime::ParallelFor(std::ssize(groups), runtime::NumThreads(),
                       [&](int64_t begin, int64_t end, int) {
                         for (int64_t i = begin; i < end; ++i) {
                           try {
                             if (!IsRoutine(groups[i]))
                               kernels[i] = CompileKernel(groups[i], back_end, report.kernels[i]);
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

void AddKernel(const CompiledKernel& kernel, PlanBuilder& plan) {
  std::vector<int> arguments;
  for (const kernel::Buffer& buffer : kernel.buffers) {
    arguments.push_back(buffer.constant.defined()
                            ? plan.AddConstant(buffer.variable, buffer.constant)
                            : plan.BufferOf(buffer.variable));
  }
  kernel.add_launches(std::move(arguments), plan);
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
  Signature signature = SignatureOf(*program, feeds, outputs);
  const BackEnd back_end = BackEndFor(target, signature);
  Program optimized = *program;
  const fusion::Graph graph = Optimize(&optimized, IdsOf(signature.outputs), target, passes);
  const std::vector<fusion::Group> groups = NeededGroups(graph);

  Report report = Explain(graph, groups);
  const std::vector<CompiledKernel> kernels = CompileKernels(groups, back_end, report);
  PlanBuilder builder(signature);
  for (size_t i = 0; i < groups.size(); ++i) {
    IsRoutine(groups[i]) ? AddPackedCall(*groups[i].ops[0], builder)
                         : AddKernel(kernels[i], builder);
  }
  Plan plan = std::move(builder).Build();
  plan.on_gpu = target.arch == Target::Arch::NVGPU;
  report.temporary_bytes = plan.arena_bytes;
  *program = std::move(optimized);
  return {std::move(plan), std::move(report)};
}

Executable Compile(Program program, const Variables& outputs, const Target& target,
                   const std::vector<std::string>& passes) {
  return CompileInPlace(&program, Variables(program.GetInputs()), outputs, target, passes);
}

}  // namespace cinn::compiler
