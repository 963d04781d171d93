// The builder's loops, branches and run-time sizes.
#include <algorithm>
#include <list>

#include "cinn/graph/batching/expand.h"
#include "cinn/graph/builder.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

using namespace attr;
using Types = std::vector<TensorType>;

/// `role` is what an error calls the values of `got`.
void CheckAlike(std::string_view role, const Types& wanted, const Types& got) {
  if (got.size() != wanted.size())
    throw ValueError("expected ", role, " to give ", wanted.size(), " values, got ", got.size());
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i].type == wanted[i].type && got[i].rank() == wanted[i].rank()) continue;
    throw Error(got[i].type == wanted[i].type ? ErrorKind::kValue : ErrorKind::kType,
                Str("expected value ", i, " of ", role, " to have the dtype and rank of ",
                    wanted[i], ", got ", got[i]));
  }
}

/// Types that both lists fit. Each pair of lengths that differ, or that start with one of
/// `symbols`, becomes a new symbol, and those replace `symbols`.
Types Generalized(ProgramBuilder& b, Types types, const Types& others,
                  std::vector<ir::Expr>& symbols) {
  const std::vector<ir::Expr> earlier = std::exchange(symbols, {});
  std::vector<std::pair<Dim, Dim>> pairs;
  for (size_t i = 0; i < types.size(); ++i) {
    for (int64_t d = 0; d < types[i].rank(); ++d) {
      Dim& length = types[i].shape[d];
      const std::pair pair(length, others[i].shape[d]);
      if (pair.first == pair.second && std::ranges::count(earlier, length.expr()) == 0) continue;
      const size_t number = std::ranges::find(pairs, pair) - pairs.begin();
      if (number == pairs.size()) {
        pairs.push_back(pair);
        symbols.push_back(ir::RunTimeSize(b.NewSymbolName("n")));
      }
      length = Dim::Of(symbols[number]);
    }
  }
  return types;
}

/// What one build of a loop has found out, for when the body that holds it is built again. Without
/// that, each level of a nest whose lengths change would double the builds of the innermost body.
struct Findings {
  Types carried;
  std::vector<ir::Expr> sizes;  // The symbols in `carried` for the lengths that change.
  std::list<Findings> inner;    // For the loops of its body, in order.

  /// `types`, with one of `sizes` for each length that has been seen to change.
  Types MarkedIn(Types types) const {
    for (size_t i = 0; i < std::min(types.size(), carried.size()); ++i) {
      for (int64_t d = 0; d < std::min(types[i].rank(), carried[i].rank()); ++d) {
        const Dim& length = carried[i].shape[d];
        if (std::ranges::count(sizes, length.expr()) != 0) types[i].shape[d] = length;
      }
    }
    return types;
  }
};

/// One build of a loop's body, which hands the loops within it their findings.
class BodyBuild {
 public:
  BodyBuild(const ProgramBuilder& b, Findings& findings)
      : builder_(b),
        inner_(findings.inner),
        next_(inner_.begin()),
        outer_(std::exchange(current, this)) {}
  BodyBuild(const BodyBuild&) = delete;
  BodyBuild& operator=(const BodyBuild&) = delete;
  ~BodyBuild() { current = outer_; }

  /// The findings for the next loop of `b`, which are `fresh` if no loop holds it.
  static Findings& ForNextLoop(const ProgramBuilder& b, Findings& fresh) {
    if (current == nullptr || &current->builder_ != &b) return fresh;
    return current->next_ == current->inner_.end() ? current->inner_.emplace_back()
                                                   : *current->next_++;
  }

 private:
  // A body is the user's function, so nothing can be passed through it.
  static inline thread_local BodyBuild* current = nullptr;

  const ProgramBuilder& builder_;
  std::list<Findings>& inner_;
  std::list<Findings>::iterator next_;
  BodyBuild* outer_;
};

/// Builds the body until each length either stays as it is, or has a symbol that it can follow.
Variables AppendLoop(ProgramBuilder& b, Operation loop, const ProgramBuilder::Body& body) {
  Findings fresh;
  Findings& findings = BodyBuild::ForNextLoop(b, fresh);
  const Types initial = TypesOf(loop.inputs);
  std::vector<ir::Expr> sizes;
  for (Types carried = Generalized(b, initial, findings.MarkedIn(initial), sizes);;) {
    const BodyBuild build(b, findings);
    Program region = b.BuildRegion(carried, body);
    const std::vector<ir::Expr> tried = sizes;
    Types general = Generalized(b, carried, TypesOf(region.outputs()), sizes);
    if (sizes.size() > tried.size()) {
      carried = std::move(general);
      continue;
    }
    findings.carried = carried;
    findings.sizes = tried;
    const Variables& inputs = region.GetInputs();
    loop.inputs.insert(loop.inputs.end(), inputs.begin() + std::ssize(carried), inputs.end());
    loop.symbols.insert(loop.symbols.end(), tried.begin(), tried.end());
    loop.regions = {std::move(region)};
    return b.Append(std::move(loop));
  }
}

void CheckDefined(std::string_view subject, const Variables& values) {
  if (std::ranges::all_of(values, &Variable::defined)) return;
  throw ValueError(subject, ": expected a variable, got an empty handle");
}

Variables CheckedNext(std::string_view subject, const Variables& carried, Variables next) {
  CheckDefined(subject, next);
  Blaming(subject, [&] { CheckAlike("the body", TypesOf(carried), TypesOf(next)); });
  return next;
}

Variable AsPredicate(Builder& b, std::string_view subject, const Variable& x) {
  CheckDefined(subject, {x});
  if (!x.type().is_bool() || ElementCount(x.shape()) != 1) {
    throw Error(x.type().is_bool() ? ErrorKind::kValue : ErrorKind::kType,
                Str(subject, ": expected a test of one bool, got ", *x));
  }
  return x.rank() == 0 ? x : b.Reshape(x, {});
}

/// The length of Python's range. It is negative for some that are empty.
Dim CountOfRange(Builder& b, const Dim& start, const Dim& stop, const Dim& step) {
  constexpr const char* kZeroStep = "for_loop: expected a step that is not zero, got 0";
  if (step == 0) throw ValueError(kZeroStep);
  const Dim stride = ir::Max(step, -step);
  if (!step.is_constant())
    b.Append("require", {}, {kNonNegative({stride - 1}), kMessage(kZeroStep)});
  return CeilDiv((stop - start) * (1 - 2 * OneIfNegative(step)), ir::Max(stride, 1));
}

/// A value that is read twice gives one symbol, so that the shapes made from it agree.
Dim ReadSize(Builder& b, const Variable& x, const ir::Expr& symbol) {
  for (const Instruction& op : b.instructions()) {
    if (op->op_type() == "read_size" && op->inputs[0] == x &&
        LimitOf(op->symbols[0]) == LimitOf(symbol) &&
        IsSignedSymbol(op->symbols[0]) == IsSignedSymbol(symbol))
      return Dim::Of(op->symbols[0]);
  }
  b.Append({.def = &FindOp("read_size"), .inputs = {x}, .symbols = {symbol}});
  return Dim::Of(symbol);
}

/// Values of `shape` along the last axes of `x`, from `starts` on.
ops::Placement PlacementAt(std::string_view subject, const Variable& x, Shape starts, Shape shape) {
  if (std::ssize(starts) > x.rank() || std::ssize(shape) > x.rank()) {
    throw IndexError(subject, ": expected at most ", x.rank(), " positions and axes for ", *x,
                     ", got ", std::max(starts.size(), shape.size()));
  }
  for (size_t d = 0; d < starts.size(); ++d) starts[d] += x.shape()[d] * OneIfNegative(starts[d]);
  starts.resize(x.rank());
  const int64_t rank = std::ssize(shape);
  return {std::move(shape), std::move(starts), ops::AxisRange(x.rank() - rank, rank),
          Shape(rank, 1)};
}

}  // namespace

Variables Builder::ForLoop(const Dim& start, const Dim& stop, const Counted& body,
                           const Variables& initial, const Dim& step) {
  CheckDefined("for_loop", initial);
  const Dim count = CountOfRange(*this, start, stop, step);
  const ir::Expr counter = ir::RunTimeSize(NewSymbolName("i"), count);
  return AppendLoop(*this, {.def = &FindOp("for"), .inputs = initial, .symbols = {counter}},
                    [&](const Variables& carried) {
                      const Dim index = start + Dim::Of(counter) * step;
                      return CheckedNext("for_loop", carried, body(index, carried));
                    });
}

Variables Builder::WhileLoop(const std::function<Variable(const Variables&)>& test,
                             const Body& body, const Variables& initial) {
  CheckDefined("while_loop", initial);
  const auto after_test = [&](Variables values) {
    values.insert(values.begin(), AsPredicate(*this, "while_loop", test(values)));
    return values;
  };
  const Variables results = AppendLoop(
      *this, {.def = &FindOp("while"), .inputs = after_test(initial)}, [&](const Variables& all) {
        const Variables carried(all.begin() + 1, all.end());
        return after_test(CheckedNext("while_loop", carried, body(carried)));
      });
  return {results.begin() + 1, results.end()};
}

Variables Builder::Cond(In predicate, const std::function<Variables()>& if_true,
                        const std::function<Variables()>& if_false) {
  Operation branch{.def = &FindOp("if"), .inputs = {AsPredicate(*this, "cond", predicate)}};
  const Program first = BuildRegion({}, [&](const Variables&) { return if_true(); });
  const Program second = BuildRegion({}, [&](const Variables&) { return if_false(); });
  const Types types = TypesOf(first.outputs());
  const Types others = TypesOf(second.outputs());
  Blaming("cond", [&] { CheckAlike("the second branch", types, others); });
  branch.attributes = {kResults(Generalized(*this, types, others, branch.symbols))};

  Variables passed = first.GetInputs();
  const IdSet ids = IdsOf(passed);
  std::ranges::copy_if(second.GetInputs(), std::back_inserter(passed),
                       [&](const Variable& input) { return !ids.contains(input.id()); });
  branch.inputs.insert(branch.inputs.end(), passed.begin(), passed.end());
  branch.regions = {{passed, first.instructions(), first.outputs()},
                    {passed, second.instructions(), second.outputs()}};
  return Append(std::move(branch));
}

Variables Builder::Map(const Dim& count, const std::function<Variables(const Dim&)>& body) {
  return Append(MapOver(*this, count, body));
}

Dim Builder::SizeOf(In x, const std::optional<Dim>& most) {
  return ReadSize(*this, x,
                  ir::RunTimeSize(NewSymbolName("n"), most ? std::optional(*most + 1) : most));
}

Dim Builder::IntegerOf(In x) {
  const Instruction producer = x.defined() ? ProducerOf(x) : nullptr;
  if (producer != nullptr && x.type() == Int(64) && x.rank() == 0) {
    if (producer->op_type() == "element_count") return ElementCount((*producer)[kShape]);
    if (producer->op_type() == "fill_constant")
      return (*producer)[kValue].CastTo(Int(64)).as<int64_t>();
  }
  return ReadSize(*this, x, ir::RunTimeInteger(NewSymbolName("k")));
}

Variable Builder::ValueOf(const Dim& size, Type type) {
  return Op("element_count", {}, {kShape({size}), kDtype(type)});
}

Variable Builder::Pick(In x, const Shape& index) {
  CheckDefined("pick", {x});
  const Shape shape(x.shape().begin() + std::min(std::ssize(index), x.rank()), x.shape().end());
  Attributes attributes = PlacementAt("pick", x, index, shape).attributes();
  attributes.push_back(kShape(shape));
  return Op("strided_view", {x}, std::move(attributes));
}

Variable Builder::Update(In x, const Shape& starts, In values) {
  CheckDefined("update", {x, values});
  return Op("update", {x, values}, PlacementAt("update", x, starts, values.shape()).attributes());
}

}  // namespace cinn::graph
