// In a nest whose outer iterations are independent and whose inner loop carries a dependence, the
// free axis goes inside, where ParallelizeLoops gives it the vector lanes. Each element still sees
// the carried axis in order, so no bit changes.
#include <algorithm>

#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/replay.h"
#include "cinn/ir/symbol.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;
using Instructions = std::vector<Instruction>;

/// Fewer lanes than this do not repay carrying a value through memory.
constexpr int64_t kFewestLanes = 8;

bool IsCheck(const Operation& op) { return op.def == &FindOp("require"); }

class Nest {
 public:
  Nest(const Operation& outer, const Operation& inner)
      : outer_(outer),
        inner_(inner),
        body_(outer.regions[0]),
        carried_(ops::IsLoop(outer) ? outer.outputs.size() : 0),
        lanes_(ir::Max(ops::CountOf(outer), 0)) {
    IdSet needed = IdsOf(inner.inputs);
    for (size_t i = body_.size(); i-- > 0;) {
      const Instruction& op = body_[i];
      const auto is_needed = [&](const Variable& x) { return needed.contains(x.id()); };
      if (IsCheck(*op)) {
        checks_.insert(checks_.begin(), op);
      } else if (std::ranges::any_of(op->outputs, is_needed)) {
        before_.insert(before_.begin(), op);
        needed.merge(IdsOf(op->inputs));
      }
    }
  }

  /// Nothing is appended unless the loops can change places.
  Variables Interchange(Builder& b) const {
    const bool is_perfect = IsPerfect();
    if (!is_perfect && !CarriesScalars()) return {};
    Builder trial;
    for (const Variable& operand : outer_.inputs) trial.Assume(operand);
    try {
      const Variables state = is_perfect ? Initial() : EmptyLanes(trial);
      const Operation across = Across(trial, state, is_perfect);
      Infer(across);
      if (!CanRunInside(across, inner_.symbols[0])) return {};
    } catch (const Error&) {
      return {};  // The nest is sure to fail, and is the one to say in which iteration.
    }
    const Variables state = is_perfect ? Initial() : FirstLanes(b);
    if (is_perfect && !checks_.empty()) {
      // The inner loop may have no iterations, and the outer one's checks must still run.
      b.Append(Loop(b, outer_, {}, [&](const Variables&) { return Before(b).Of({}); }));
    }
    const Variables results = b.Append(Loop(b, inner_, state, [&](const Variables& values) {
      return b.Append(Across(b, values, is_perfect));
    }));
    return is_perfect ? results : Finish(b, results);
  }

 private:
  static Operation Loop(Builder& b, const Operation& like, Variables initial,
                        const Builder::Body& body) {
    return Counted(b, FindOp("for"), like, std::move(initial), body);
  }

  Variables Initial() const { return {outer_.inputs.begin(), outer_.inputs.begin() + carried_}; }
  Dim Lane() const { return Dim::Of(outer_.symbols[0]); }

  /// Whether the inner loop reads what the outer one carries, but as its first `passed` operands.
  bool ReadsCarried(size_t passed) const {
    IdSet read = IdsOf({inner_.inputs.begin() + static_cast<int64_t>(passed), inner_.inputs.end()});
    for (const Instruction& op : before_) read.merge(IdsOf(op->inputs));
    return std::ranges::any_of(std::span(body_.GetInputs()).first(carried_),
                               [&](const Variable& x) { return read.contains(x.id()); });
  }

  /// The inner loop carries on just what the outer one does.
  bool IsPerfect() const {
    const auto may_fail = [](const Instruction& op) { return op->def->checks_indices; };
    return carried_ != 0 && IdList(body_.outputs()) == IdList(inner_.outputs) &&
           std::ranges::equal(std::span(body_.GetInputs()).first(carried_),
                              std::span(inner_.inputs).first(carried_), {}, &Variable::id,
                              &Variable::id) &&
           !ReadsCarried(carried_) && std::ranges::none_of(before_, may_fail);
  }

  /// The inner loop carries scalars, such as a sum. Each then becomes a vector with a lane for each
  /// outer iteration.
  bool CarriesScalars() const {
    return std::ranges::count(inner_.outputs, 0, &Variable::rank) == std::ssize(inner_.outputs) &&
           !ReadsCarried(0);
  }

  Replay Before(Builder& b) const {
    return Replay(b, body_, outer_.inputs).Append(checks_).Append(before_);
  }

  Variables InLane(Builder& b, Variables vectors) const {
    for (Variable& vector : vectors) vector = b.Pick(vector, {Lane()});
    return vectors;
  }
  Variables WithLane(Builder& b, Variables vectors, const Variables& scalars) const {
    for (size_t i = 0; i < vectors.size(); ++i)
      vectors[i] = b.Update(vectors[i], {Lane()}, scalars[i]);
    return vectors;
  }

  Variables EmptyLanes(Builder& b) const {
    Variables vectors = inner_.outputs;
    for (Variable& vector : vectors) vector = ops::Fill(b, {lanes_}, 0, vector.type());
    return vectors;
  }
  Variables FirstLanes(Builder& b) const {
    return b.Append(Loop(b, outer_, EmptyLanes(b), [&](const Variables& vectors) {
      return WithLane(b, vectors, Before(b).Of(inner_.inputs));
    }));
  }

  /// One step of the inner loop, for every iteration of the outer one.
  Operation Across(Builder& b, const Variables& state, bool is_perfect) const {
    return Loop(b, outer_, state, [&](const Variables& values) {
      const Variables own = is_perfect ? values : InLane(b, values);
      Replay outside = Before(b);
      Variables operands = outside.Of(inner_.inputs);
      std::ranges::copy(own, operands.begin());
      const Program& step = inner_.regions[0];
      const Variables next =
          Replay(b, step, operands).Append(step.instructions()).Of(step.outputs());
      return is_perfect ? next : WithLane(b, values, next);
    });
  }

  /// The outer loop, with the inner one's results read from their lanes.
  Variables Finish(Builder& b, const Variables& vectors) const {
    return b.Append(Counted(b, *outer_.def, outer_, Initial(), [&](const Variables& values) {
      Variables operands = outer_.inputs;
      std::ranges::copy(values, operands.begin());
      Replay rest(b, body_, operands);
      for (const Instruction& op : body_.instructions())
        op.get() == &inner_ ? rest.Bind(op->outputs, InLane(b, vectors)) : void(rest.Append({op}));
      return rest.Of(body_.outputs());
    }));
  }

  const Operation& outer_;
  const Operation& inner_;
  const Program& body_;
  int64_t carried_;
  Dim lanes_;
  Instructions before_;  // What the inner loop's operands come from.
  Instructions checks_;
};

/// The one loop in a counted op that has nothing else with a region or an effect, or null.
const Operation* InnerLoopOf(const Operation& outer) {
  if (!outer.def->counts || outer.symbols.size() != 1 ||
      AtWorst(ops::CountOf(outer)) < kFewestLanes)
    return nullptr;
  const Operation* inner = nullptr;
  for (const Instruction& op : outer.regions[0].instructions()) {
    if (IsCheck(*op) || (pass::IsPure(*op) && op->symbols.empty())) continue;
    if (inner != nullptr) return nullptr;
    inner = op.get();
  }
  const bool suits = inner != nullptr && inner->def == &FindOp("for") &&
                     inner->symbols.size() == 1 && !inner->outputs.empty() &&
                     !Mentions(ops::CountOf(*inner), outer.symbols[0]);
  return suits ? inner : nullptr;
}

}  // namespace

Program InterchangeLoops(const Program& program, const IdSet& fetched) {
  const auto is_nest = [](const Instruction& op) { return InnerLoopOf(*op) != nullptr; };
  if (std::ranges::none_of(program.instructions(), is_nest)) return program;
  return pass::Rewriter::Run(program, fetched, [](Builder& b, const Operation& op) {
    const Operation* inner = InnerLoopOf(op);
    return inner == nullptr ? Variables() : Nest(op, *inner).Interchange(b);
  });
}

}  // namespace cinn::compiler
