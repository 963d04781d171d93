// The loops of a chain: a task is a block of rows, which goes through all the phases of each link.
#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/kernel/chain.h"

namespace cinn::backend::cpu {
namespace {

/// It has no constants, since a block reads too little of one for packing to pay.
kernel::Kernel LinkOver(const LoopProgram& program, std::vector<kernel::Output> outputs) {
  kernel::Kernel link{.outputs = std::move(outputs)};
  for (const LoopProgram::Buffer& buffer : program.buffers)
    link.buffers.push_back({graph::Variable({buffer.type, {buffer.size}}, "buffer")});
  return link;
}

}  // namespace

void AppendChain(const kernel::Chain& chain, Processor processor, LoopProgram& program) {
  const size_t arguments = program.buffers.size();
  for (const graph::TensorType& passed : chain.passed)
    program.buffers.push_back({passed.type, ElementCount(passed.shape)});
  processor.cores = 1;
  for (const std::vector<kernel::Output>& outputs : chain.links)
    AppendKernel(LinkOver(program, outputs), processor, program);

  LoopProgram::Phase whole{.tasks = chain.blocks};
  whole.schedule = Str(Brief(chain.blocks), " blocks of ", Brief(chain.passed[0].shape[0]),
                       " rows, each of which stays in scratch through:");
  ir::For block{kernel::BlockNumber(), Dim::Of(FirstTask()), Dim::Of(EndTask())};
  block.body.assign(chain.places.begin(), chain.places.end());
  for (LoopProgram::Phase& phase : program.phases) {
    auto& tasks = std::get<ir::For>(phase.body[0]);
    tasks.begin = 0;
    tasks.end = phase.tasks;
    block.body.emplace_back(std::move(tasks));
    whole.scratch_bytes = ir::Max(whole.scratch_bytes, phase.scratch_bytes);
    whole.work += chain.blocks * AsFactor(phase.work);
    whole.schedule += "\n" + phase.schedule;
  }
  for (LoopProgram::Buffer& buffer : std::span(program.buffers).subspan(arguments)) {
    if (std::exchange(buffer.in_scratch, true)) continue;
    buffer.scratch_offset = whole.scratch_bytes;
    whole.scratch_bytes += InCacheLines(buffer.size * buffer.type.bytes());
  }
  whole.body = {std::move(block)};
  program.phases = {std::move(whole)};
}

}  // namespace cinn::backend::cpu
