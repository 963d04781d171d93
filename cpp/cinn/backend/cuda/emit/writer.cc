#include "cinn/backend/cuda/emit/writer.h"

#include <algorithm>

#include "cinn/ir/bounds.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cuda {
namespace {

using ir::Builtin;
using ir::IrNodeTy;

/// A longer text gets a line of its own.
constexpr size_t kLongestOperand = 40;

bool IsOffset(const Expr& node) { return kernel::IsIndex(node) && !node.type().is_bool(); }

/// Whether it is a symbol, or a division, minimum or maximum of symbols.
bool IsSize(const Expr& node) {
  if (node.is(IrNodeTy::Var)) return true;
  const IrNodeTy kind = node.node_type();
  if (node.axes() != 0 || kind < IrNodeTy::IndexDiv || kind > IrNodeTy::IndexMax) return false;
  return std::ranges::all_of(ir::PostOrder(node), [](const Expr& part) {
    return part.operands().empty() || IsOffset(part);
  });
}

/// The float32 that `node` takes to bfloat16 and back, if it does.
Expr RoundedToBfloat16(const Expr& node) {
  if (!node.is(IrNodeTy::Cast)) return {};
  const Expr& narrow = node.operand(0);
  return narrow.is(IrNodeTy::Cast) && narrow.type().is_bfloat16() ? narrow.operand(0) : Expr();
}

std::string SumText(std::span<const Text> terms) {
  std::string text = terms[0].code;
  for (const Text& term : terms.subspan(1))
    text += term.code.starts_with('-') ? " - " + term.code.substr(1) : " + " + term.code;
  return text;
}

}  // namespace

void Writer::Block(std::string_view head, const Body& body) {
  Line(head, "{");
  const size_t known = history_.size();
  indent_ += "  ";
  body();
  indent_.resize(indent_.size() - 2);
  for (; history_.size() > known; history_.pop_back()) texts_.erase(history_.back());
  Line("}");
}

void Writer::Loop(std::string_view variable, const Dim& count, int unroll, const Body& body) {
  Line("#pragma unroll", unroll == 0 ? "" : Str(" ", unroll));
  Block(Str("for (", unroll == 0 ? "int" : index_type(), " ", variable, " = 0; ", variable, " < ",
            Size(count), "; ++", variable, ") "),
        body);
}

void Writer::ForEachTask(const Dim& tasks, const Dim& blocks,
                         const std::function<void(const std::string&)>& body) {
  if (tasks == blocks) return body(Define(position_type(), "task", "blockIdx.x"));
  Block(Str("for (", position_type(), " task = blockIdx.x; task < ", Size(tasks),
            "; task += gridDim.x) "),
        [&] { body("task"); });
}

std::string Writer::Define(std::string_view type, std::string name, std::string_view value) {
  Line("const ", type, " ", name, " = ", value, ";");
  return name;
}

void Writer::Bind(const Expr& node, Text text) {
  if (texts_.insert_or_assign(node, std::move(text)).second) history_.push_back(node);
}

void Writer::BindAxes(std::span<const Expr> axes, const std::string& position) {
  std::string rest = position;
  for (size_t i = axes.size(); i-- > 0;) {
    const std::string extent = i == 0 ? "" : Size(ExtentOf(axes[i]));
    Bind(axes[i], {Define(index_type(), axes[i].str(), i == 0 ? rest : Str(rest, " % ", extent))});
    rest = Str(rest, " / ", extent);
  }
}

std::string Writer::PlaceAxes(std::span<const Expr> axes, const std::string& position,
                              const Dim& count, bool may_exceed) {
  if (!may_exceed) return BindAxes(axes, position), "";
  const std::string has = Define("bool", "has_" + position, Str(position, " < ", Size(count)));
  BindAxes(axes,
           DefinePosition("safe_" + position, Str(has, " ? ", position, " : ", Size(count - 1))));
  return has;
}

std::string Writer::Size(const Dim& size) {
  if (size.is_constant()) return size.str();
  if (std::ranges::count(sizes_, size) == 0) sizes_.push_back(size);
  return Str("n", std::ranges::find(sizes_, size) - sizes_.begin());
}

const std::string& Writer::Pointer(const Expr& place, bool written) {
  is_written_[static_cast<int>(place.payload())] |= written;
  return buffers_[place.payload()].name;
}

bool Writer::IsLeaf(const Expr& node) const {
  return texts_.contains(node) || node.is_constant() || node.is(IrNodeTy::Axis) || IsLocal(node) ||
         IsSize(node);
}

Text Writer::LeafText(const Expr& node) {
  if (node.is_constant()) return ConstantText(node);
  if (node.is(IrNodeTy::Axis)) throw InternalError(node, " is used outside its loop");
  if (!IsLocal(node)) return {Size(Dim::Of(node))};
  const std::string& local = LocalText(node);
  // The same loop nest may overwrite an element that it has read.
  return local.ends_with(']') ? Named(node, {local}) : Text{local};
}

/// Converts where a value is used as an index, or an index as a value.
Text Writer::OperandText(const Expr& user, size_t position) const {
  const Expr& operand = user.operand(position);
  const bool wants_offset = kernel::IsIndex(user) || (user.is(IrNodeTy::Load) && position == 0);
  if (wants_offset && operand.is_constant()) return {Str(operand.payload())};
  const Text& text = texts_.at(operand);
  if (!narrow_ || wants_offset == IsOffset(operand)) return text;
  return {Str(wants_offset ? "int" : "int64", "(", text.code, ")")};
}

Text Writer::IndexText(const Expr& node, std::span<const Text> operands) {
  const auto call = [&](std::string_view helper, const std::string& second) {
    return Text{
        Str(prelude_.Use(helper), "<", index_type(), ">(", operands[0].code, ", ", second, ")")};
  };
  switch (node.node_type()) {
    case IrNodeTy::IndexNegative: return {Str(operands[0].code, " < 0"), true};
    case IrNodeTy::Sum: return {SumText(operands), true};
    case IrNodeTy::Product: {
      const std::string& coefficient = operands[0].code;
      const std::string lead = coefficient == "1"    ? ""
                               : coefficient == "-1" ? "-"
                                                     : coefficient + " * ";
      return {lead + Join(operands.subspan(1), " * "), true};
    }
    case IrNodeTy::IndexMin: return call("minimum", operands[1].code);
    case IrNodeTy::IndexMax: return call("maximum", operands[1].code);
    default: break;
  }
  // A divisor is 0 only where nothing uses the result.
  const std::string divisor = Size(ir::Max(Dim::Of(node.operand(1)), 1));
  const bool divides = node.is(IrNodeTy::IndexDiv);
  if (ProvablyNonNegative(Dim::Of(node.operand(0))))
    return {Str(operands[0], divides ? " / " : " % ", divisor), true};
  return call(divides ? "floor_divide" : "floor_remainder", divisor);
}

Text Writer::RareText(const Expr& node, std::span<const Text> operands) {
  const Builtin function = BuiltinOf(node);
  std::string arguments = operands[2].code;
  if (function >= Builtin::kFmod) arguments += ", " + operands[3].code;
  if (function == Builtin::kBadIndex) {
    arguments += ", failure";
    checks_indices_ = true;
  }
  const std::string name = NewName("t");
  Line(TypeName(node.type()), " ", name, " = ", operands[1].code, ";");
  Line(If(operands[0].code), name, " = ", prelude_.Use(Str("rare_", NameOf(function))), "(",
       arguments, ");");
  return {name};
}

Text Writer::NodeText(const Expr& node) {
  if (const Expr rounded = RoundedToBfloat16(node); rounded.defined())
    return {Str(prelude_.Use("round_to_bfloat16"), "(", texts_.at(rounded).code, ")")};
  std::vector<Text> operands;
  for (size_t i = 0; i < node.operands().size(); ++i) operands.push_back(OperandText(node, i));
  if (kernel::IsIndex(node)) return IndexText(node, operands);
  if (node.is(IrNodeTy::Rare)) return RareText(node, operands);
  if (!node.is(IrNodeTy::Load)) return ValueText(prelude_, node, operands);
  const std::string element = Str(Pointer(node, false), "[", operands[0].code, "]");
  return Named(node,
               {node.operand(1).is_true() ? element : Str(operands[1], " ? ", element, " : 0")});
}

Text Writer::Named(const Expr& node, const Text& text) {
  if (std::ranges::all_of(text.code, IsIdentifierChar)) return text;
  const std::string type = IsOffset(node) ? std::string(index_type()) : TypeName(node.type());
  return {Define(type, NewName("t"), text.code)};
}

std::vector<Text> Writer::Values(std::span<const Expr> roots) {
  const auto is_leaf = [&](const Expr& node) { return IsLeaf(node); };
  const std::vector<Expr> nodes = ir::PostOrder(roots, is_leaf);
  std::unordered_map<Expr, int> uses;
  for (const Expr& root : roots) ++uses[root];
  for (const Expr& node : nodes) {
    if (is_leaf(node)) continue;
    for (const Expr& operand : node.operands()) ++uses[operand];
  }
  for (const Expr& node : nodes) {
    if (texts_.contains(node)) continue;
    if (is_leaf(node)) {
      Bind(node, LeafText(node));
      continue;
    }
    const Text text = NodeText(node);
    const bool is_shared = uses[node] > 1 && !node.is(IrNodeTy::Product);
    Bind(node, is_shared || text.code.size() > kLongestOperand ? Named(node, text) : text);
  }
  std::vector<Text> texts;
  for (const Expr& root : roots) texts.push_back(texts_.at(root));
  return texts;
}

void Writer::Hoist(std::span<const Expr> roots, AxisSet axes) {
  const auto stays = [&](const Expr& node) { return (node.axes() & axes) == 0; };
  std::vector<Expr> hoisted =
      ir::PostOrder(roots, [&](const Expr& node) { return IsLeaf(node) || stays(node); });
  std::erase_if(hoisted, [&](const Expr& node) {
    return IsLeaf(node) || !stays(node) || node.is(IrNodeTy::Product);
  });
  const std::vector<Text> texts = Values(hoisted);
  for (size_t i = 0; i < hoisted.size(); ++i) Bind(hoisted[i], Named(hoisted[i], texts[i]));
}

std::string Writer::Finish(runtime::Plan::GpuLaunch& launch, int resident_blocks) const {
  std::vector<std::string> parameters;
  for (const auto& [buffer, written] : is_written_) {
    launch.buffers.push_back(buffer);
    parameters.push_back(Str(written ? "" : "const ", StoredTypeName(buffers_[buffer].type),
                             "* __restrict__ ", buffers_[buffer].name));
  }
  launch.sizes = sizes_;
  for (size_t i = 0; i < sizes_.size(); ++i) parameters.push_back(Str("int64 n", i));
  launch.checks_indices = checks_indices_;
  if (checks_indices_) parameters.emplace_back("uint64* failure");
  return Str("extern \"C\" __global__ void __launch_bounds__(", launch.threads,
             resident_blocks == 0 ? "" : Str(", ", resident_blocks), ") ", launch.function,
             "(\n    ", Join(parameters, ",\n    "), ") {\n", body_, "}\n");
}

std::string AllOf(std::vector<std::string> conditions) {
  std::erase(conditions, "");
  return Join(conditions, " && ");
}

}  // namespace cinn::backend::cuda
