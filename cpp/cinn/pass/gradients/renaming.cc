#include "cinn/pass/gradients/renaming.h"

#include "cinn/graph/op.h"
#include "cinn/ir/symbol.h"

namespace cinn::pass {
namespace {

using namespace graph;

class Renamer {
 public:
  Renamer(Builder& b, ir::ExprMap replacements) : b_(b), replacements_(std::move(replacements)) {}

  Program Renamed(const Program& region) {
    Variables inputs = Renamed(region.GetInputs());
    std::vector<Instruction> ops;
    for (const Instruction& op : region.instructions()) ops.push_back(Renamed(*op));
    return {std::move(inputs), std::move(ops), Renamed(region.outputs())};
  }

 private:
  Shape Renamed(Shape shape) const {
    for (Dim& length : shape) length = Substitute(length, replacements_);
    return shape;
  }

  Variables Renamed(Variables values) const {
    for (Variable& value : values) {
      Shape shape = Renamed(value.shape());
      if (shape != value.shape()) value = Variable({value.type(), std::move(shape)}, value.id());
    }
    return values;
  }

  ir::Expr NewSymbolFor(const ir::Expr& symbol) const {
    const std::string name = b_.NewSymbolName(symbol.name().substr(0, 1));
    if (IsSignedSymbol(symbol)) return ir::RunTimeInteger(name);
    const std::optional<Dim> limit = LimitOf(symbol);
    return ir::RunTimeSize(name, limit ? std::optional(Renamed({*limit})[0]) : limit);
  }

  Instruction Renamed(Operation op) {
    op.inputs = Renamed(op.inputs);
    for (ir::Expr& symbol : op.symbols) {
      const ir::Expr fresh = NewSymbolFor(symbol);
      replacements_[std::exchange(symbol, fresh)] = fresh;
    }
    for (Attribute& attribute : op.attributes) {
      if (auto* shape = std::get_if<Shape>(&attribute.value)) *shape = Renamed(*shape);
      if (auto* types = std::get_if<std::vector<TensorType>>(&attribute.value)) {
        for (TensorType& type : *types) type.shape = Renamed(type.shape);
      }
    }
    for (Program& region : op.regions) region = Renamer(b_, replacements_).Renamed(region);
    op.outputs = Renamed(op.outputs);
    InferAgain(op);
    return std::make_shared<Operation>(std::move(op));
  }

  Builder& b_;
  ir::ExprMap replacements_;
};

}  // namespace

Program WithOwnSymbols(Builder& b, const Program& region) { return Renamer(b, {}).Renamed(region); }

Program WithCounter(Builder& b, const Program& region, const ir::Expr& counter, const Dim& value) {
  try {
    // As a formula, it lets the passes for loops see which elements the iterations touch.
    return Renamer(b, {{counter, value.expr()}}).Renamed(region);
  } catch (const Error&) {
    // A length was simplified by what is known of the counter, and the formula hides that.
    const Program reading = b.BuildRegion({}, [&](const Variables&) {
      return b.Append(
          {.def = &FindOp("read_size"), .inputs = {b.ValueOf(value)}, .symbols = {counter}});
    });
    std::vector<Instruction> ops = reading.instructions();
    ops.insert(ops.end(), region.instructions().begin(), region.instructions().end());
    return WithOwnSymbols(b, {region.GetInputs(), std::move(ops), region.outputs()});
  }
}

}  // namespace cinn::pass
