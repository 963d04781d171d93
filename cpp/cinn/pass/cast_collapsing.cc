#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

namespace {

bool HoldsEveryValue(Type wide, Type narrow) {
  if (narrow.is_bool() || wide == narrow) return true;
  if (narrow.is_float()) return wide.is_float() && wide.bits() > narrow.bits();
  if (wide.is_float()) return wide.mantissa_bits() + 1 >= narrow.bits();
  return wide.bits() > narrow.bits() && (wide.is_int() || narrow.is_uint());
}

bool CanSkip(Type from, Type through, Type to) {
  // A float saturates on its way to an integer, where an integer would wrap.
  const bool changes_rule =
      !from.is_float() && through.is_float() && to.is_integer() && !HoldsEveryValue(to, from);
  return HoldsEveryValue(through, from) && !changes_rule;
}

}  // namespace

Program CastCollapsing(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (op.op_type() != "cast") return {};
    const Type type = op.output().type();
    Variable x = op.inputs[0];
    while (const Operation* earlier = b.Producer(x, "cast")) {
      if (!CanSkip(earlier->inputs[0].type(), x.type(), type)) break;
      x = earlier->inputs[0];
    }
    if (x.type() == type) return {x};
    return x == op.inputs[0] ? Variables{} : Variables{b.Cast(x, type)};
  });
}

}  // namespace cinn::pass
