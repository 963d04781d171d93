#include "cinn/compiler/plan/twins.h"

#include <unordered_map>

namespace cinn::compiler {
namespace {

using graph::Variable;

/// By the id of each value of `original`.
std::unordered_map<std::string, kernel::Buffer> CounterpartsIn(const fusion::Group& twin,
                                                               const fusion::Group& original) {
  std::unordered_map<std::string, kernel::Buffer> counterparts;
  for (size_t i = 0; i < twin.ops.size(); ++i) {
    const graph::Operation& ours = *twin.ops[i];
    const graph::Operation& theirs = *original.ops[i];
    for (size_t j = 0; j < ours.inputs.size(); ++j)
      counterparts.try_emplace(theirs.inputs[j].id(), kernel::Buffer{ours.inputs[j]});
    const auto* values = std::get_if<Tensor>(ours.FindAttr(graph::attr::kValues.name));
    for (size_t j = 0; j < ours.outputs.size(); ++j)
      counterparts[theirs.outputs[j].id()] = {ours.outputs[j], values ? *values : Tensor()};
  }
  return counterparts;
}

}  // namespace

std::optional<std::vector<CompiledPart>> PartsForTwin(const Node& original,
                                                      const fusion::Group& twin) {
  const auto counterparts = CounterpartsIn(twin, original.group);
  std::vector<CompiledPart> parts = original.parts;
  for (CompiledPart& part : parts) {
    for (kernel::Buffer& buffer : part.buffers) {
      const auto found = counterparts.find(buffer.variable.id());
      const bool is_shared = found != counterparts.end();
      if (buffer.constant.defined()) {
        if (!is_shared || !found->second.constant.defined()) return {};
        buffer.constant = found->second.constant;
      }
      // An id that lowering has made up may be that of another value in the twin.
      buffer.variable = is_shared ? found->second.variable
                                  : Variable(*buffer.variable, buffer.variable.id() + " of a twin");
    }
  }
  return parts;
}

}  // namespace cinn::compiler
