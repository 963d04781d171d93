#include "cinn/compiler/const_propagate.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "cinn/compiler/back_end.h"
#include "cinn/compiler/executable.h"
#include "cinn/compiler/pipeline.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// A result may have this many elements, or this many times those that it is made from.
constexpr int64_t kSmallCount = 4096;
constexpr int64_t kMostGrowth = 2;
/// Past this size, the same goes for its bytes, so large quantised weights stay small.
/// Those of a matmul do not grow at all.
constexpr int64_t kSmallBytes = 4 << 20;

bool HasSymbols(const Shape& shape) { return !std::ranges::all_of(shape, &Dim::is_constant); }

bool HasSymbols(const Operation& op) {
  return std::ranges::any_of(op.outputs, [](const Variable& y) { return HasSymbols(y.shape()); }) ||
         std::ranges::any_of(op.attributes, [](const Attribute& attribute) {
           const auto* shape = std::get_if<Shape>(&attribute.value);
           return shape != nullptr && HasSymbols(*shape);
         });
}

int64_t OwnData(const Operation& op) {
  return op.op_type() == "assign_value" ? op[attr::kValues].size() : 0;
}

/// The values that reach a matmul through a dequantisation, which its kernel can do as it runs.
/// One with several readers would have a kernel of its own, so it is not among them.
IdSet DecodedByProducts(const Program& program) {
  std::unordered_map<std::string, int> reads;
  for (const Instruction& op : program.instructions()) {
    for (const Variable& input : op->inputs) ++reads[input.id()];
  }
  IdSet decoded;
  for (size_t i = program.size(); i-- > 0;) {
    const Operation& op = *program[i];
    const bool decodes =
        (op.def->is_reshape || pass::IsOneOf(op, {"cast", "subtract", "elementwise_mul", "scale",
                                                  "nibbles", "transpose", "broadcast_to"})) &&
        decoded.contains(op.output().id());
    if (!decodes && op.op_type() != "matmul") continue;
    for (const Variable& input : op.inputs) {
      if (reads[input.id()] == 1) decoded.insert(input.id());
    }
  }
  return decoded;
}

/// The ops of a program that depend on constants alone.
class Constants {
 public:
  explicit Constants(const Program& program) : decoded_(DecodedByProducts(program)) {
    for (const Instruction& op : program.instructions()) total_data_ += OwnData(*op);
    for (const Instruction& op : program.instructions()) Consider(op);
  }

  const std::vector<Instruction>& ops() const { return ops_; }

  /// Whether `op` is one of them, and does work that a call could be spared.
  bool Computes(const Operation& op) const {
    const auto found = op.outputs.empty() ? values_.end() : values_.find(op.output().id());
    return found != values_.end() && !found->second.is_uniform && !found->second.is_too_wide &&
           !found->second.is_position && !op.def->is_view;
  }

 private:
  struct Value {
    int64_t data;  // The number of elements that it is made from.
    bool is_uniform;
    int narrowest = 8;         // The bytes of the smallest of those elements.
    bool is_too_wide = false;  // It is not worth keeping, though what is made from it may be.
    /// It is an `iota`, shifted or compared. A kernel peels its loops by that, but not by a table.
    bool is_position = false;
  };

  bool IsPosition(const Operation& op) const {
    if (op.op_type() == "iota") return op.output().type() == Int(64);
    const auto is_simple = [&](const Variable& input) {
      const Value& value = values_.at(input.id());
      return value.is_position || value.is_uniform;
    };
    return pass::IsOneOf(
               op, {"elementwise_add", "subtract", "equal", "not_equal", "less_than", "less_equal",
                    "greater_than", "greater_equal", "bitwise_and", "bitwise_or", "bitwise_not",
                    "logical_and", "logical_not", "expand_dims", "broadcast_to"}) &&
           std::ranges::all_of(op.inputs, is_simple);
  }

  void Consider(const Instruction& op) {
    if (!pass::IsPure(*op) || op->outputs.empty()) return;
    Value value{OwnData(*op), op->inputs.empty() ? op->def->is_fill || op->output().shape().empty()
                                                 : op->def->is_view || pass::IsPointwise(*op)};
    for (const Variable& input : op->inputs) {
      const auto found = values_.find(input.id());
      if (found == values_.end()) return;
      value.data = std::min(value.data + found->second.data, total_data_);
      if (found->second.data > kSmallCount)
        value.narrowest = std::min(value.narrowest, found->second.narrowest);
      value.is_uniform &= found->second.is_uniform;
    }
    if (HasSymbols(*op)) return;
    int64_t count = 0;
    for (const Variable& output : op->outputs) count += ElementCount(output.shape()).constant();
    const int width = op->output().type().bytes();
    if (op->inputs.empty()) value.narrowest = width;
    const bool grows = count > std::max(kSmallCount, kMostGrowth * value.data);
    if (grows && !op->def->is_view && !value.is_uniform) return;
    value.is_too_wide = decoded_.contains(op->output().id())
                            ? count > kSmallCount && count / value.narrowest > value.data / width
                            : count > kSmallBytes / width && width > kMostGrowth * value.narrowest;
    value.data = std::min(value.data, count);
    value.is_position = !value.is_uniform && IsPosition(*op);
    for (const Variable& output : op->outputs) values_.emplace(output.id(), value);
    ops_.push_back(op);
  }

  IdSet decoded_;
  int64_t total_data_ = 0;
  std::unordered_map<std::string, Value> values_;
  std::vector<Instruction> ops_;
};

/// The results of the computing ops that the rest of the program needs.
Variables Frontier(const Program& program, const IdSet& fetched, const Constants& constants) {
  IdSet needed = program.UnreadIds();
  needed.insert(fetched.begin(), fetched.end());
  const auto is_needed = [&](const Variable& output) { return needed.contains(output.id()); };
  Variables frontier;
  for (size_t i = program.size(); i-- > 0;) {
    const Operation& op = *program[i];
    if (!op.has_effects() && std::ranges::none_of(op.outputs, is_needed)) continue;
    if (constants.Computes(op)) {
      frontier.insert(frontier.end(), op.outputs.begin(), op.outputs.end());
    } else {
      for (const Variable& input : op.inputs) needed.insert(input.id());
    }
  }
  return frontier;
}

/// Nothing if there is no CPU back end, or if an op fails. Then the call is the one to say so.
std::optional<std::vector<Tensor>> Evaluate(Program program, const Variables& outputs) {
  PassNames passes = DefaultProgramPasses();
  std::ranges::remove_copy(DefaultGraphPasses(), std::back_inserter(passes), "ConstPropagate");
  Target host = common::DefaultHostTarget();
  host.features.emplace_back(kRunsHere);
  try {
    return Compile(std::move(program), outputs, host, passes)({});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
    return {};
  }
}

}  // namespace

Program ConstPropagate(const Program& program, const IdSet& fetched) {
  const Constants constants(program);
  const Variables frontier = Frontier(program, fetched, constants);
  if (frontier.empty()) return program;
  const std::optional<std::vector<Tensor>> results = Evaluate({{}, constants.ops()}, frontier);
  if (!results) return program;
  std::unordered_map<std::string, Tensor> values;
  for (size_t i = 0; i < frontier.size(); ++i) values.emplace(frontier[i].id(), (*results)[i]);
  return pass::Rewriter::Run(program, fetched, [&](pass::Rewriter& b, const Operation& op) {
    Variables replacements;
    for (const Variable& output : op.outputs) {
      if (const auto value = values.find(output.id()); value != values.end())
        replacements.push_back(b.Op("assign_value", {}, {attr::kValues(value->second)}));
    }
    return replacements;
  });
}

}  // namespace cinn::compiler
