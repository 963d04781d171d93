#include "cinn/frontend/spellings/defining.h"

#include "cinn/graph/gradients/backward.h"

namespace cinn::frontend {
namespace {

using Meaning = std::function<Operation(const Operation&)>;

/// Asks for an element of a spelling's meaning, and passes its reads on.
class Forwarded : public Element {
 public:
  Forwarded(const Operation& meant, Element& outer)
      : Element(meant, outer.result,
                meant.outputs[outer.result].rank() == 0 ? Index() : outer.index),
        outer_(outer) {}

  Expr Read(size_t operand, const Index& at, const Expr& guard) override {
    return outer_.Read(operand, at, guard);
  }
  std::vector<Expr> ReduceAxes(const Ints& dimensions) override {
    return outer_.ReduceAxes(dimensions);
  }
  Expr ReadValues(const Dim& offset) override { return outer_.ReadValues(offset); }
  Expr CheckIndex(const Expr& position, const Dim& extent, Check check) override {
    return outer_.CheckIndex(position, extent, check);
  }
  Expr ReadRegion(const Dim& counter, const Index& at) override {
    return outer_.ReadRegion(counter, at);
  }

 private:
  Element& outer_;
};

Operation WithResults(Operation op) {
  for (TensorType& type : Infer(op).results) op.outputs.emplace_back(std::move(type), "meant");
  return op;
}

/// `results`, of which a 0-D one gets the shape [1] if `op` gives that.
Variables AsResultsOf(Builder& b, const Operation& op, Variables results) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].rank() != op.outputs[i].rank()) results[i] = b.Reshape(results[i], {1});
  }
  return results;
}

}  // namespace

Operation As(std::string_view op_type, const Operation& op, const Attributes& changes) {
  const OpDef& def = FindOp(op_type);
  Operation meant{&def, op.inputs, def.attributes};
  for (Attribute& attribute : meant.attributes) {
    if (const AttrValue* own = op.FindAttr(attribute.name)) attribute.value = *own;
  }
  for (const Attribute& change : changes) meant.Set(change);
  return meant;
}

OpDef Alias(std::string_view name, const OpDef& like, Attributes attributes,
            const Meaning& meaning) {
  OpDef def = like;
  def.name = name;
  def.attributes = std::move(attributes);
  def.infer = [=](const Operation& op, Inference& out) {
    const Operation meant = meaning(op);
    meant.def->infer(meant, out);
    if (op.FindAttr(kAtLeast1d.name) == nullptr || !op[kAtLeast1d]) return;
    if (out.results[0].shape.empty()) out.results[0].shape = {1};
  };
  def.translate = [=](Builder& b, const Operation& op) {
    return AsResultsOf(b, op, b.Append(meaning(op)));
  };
  if (like.value) {
    def.value = [=](Element& e) {
      const Operation meant = WithResults(meaning(e.op));
      Forwarded element(meant, e);
      return meant.def->value(element);
    };
  }
  if (like.gradient) {
    def.gradient = [=](Backward& g) {
      Operation meant = meaning(g.op);
      meant.outputs = g.op.outputs;
      g.TreatAs(meant);
    };
  }
  if (like.decompose) {
    def.decompose = [=](Builder& b, const Operation& op) {
      const Operation meant = WithResults(meaning(op));
      return AsResultsOf(b, op, meant.def->decompose(b, meant));
    };
  }
  return def;
}

OpDef Composite(OpDef def) {
  def.translate = def.decompose;
  return def;
}

}  // namespace cinn::frontend
