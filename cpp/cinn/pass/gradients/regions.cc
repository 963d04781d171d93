// The gradients of loops and branches. That of a loop is a loop over its iterations from the last
// to the first, and that of a branch takes the same way again.
#include <algorithm>
#include <optional>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"
#include "cinn/pass/gradients/renaming.h"
#include "cinn/pass/gradients/sweep.h"

namespace cinn::pass {
namespace {

using namespace graph;

bool MakesChoices(const Operation& outer) {
  bool found = false;
  ForEachOp(outer, [&](const Operation& op) {
    found |= ops::IsBranch(op) || op.op_type() == "select" ||
             (op.op_type() == "update" && op.inputs.size() == 3);
  });
  return found;
}

/// What the gradients of a loop and a branch share. Both take and give one list of values: the
/// gradients of some of the regions' inputs, and then the arrays that they rewind.
class Reversal {
 protected:
  Reversal(Sweep& outer, size_t position, Tape& tape)
      : outer_(outer),
        b_(outer.context.b),
        op_(*outer.program[position]),
        position_(position),
        tape_(tape),
        passed_(ops::PassedOperands(op_)),
        is_masked_(MakesChoices(op_)) {
    for (size_t i = 0; i < passed_.size(); ++i) {
      const auto is_active = [&](const Program& region) {
        return outer.context.activity.Has(region, region.GetInputs()[i]);
      };
      if (std::ranges::any_of(op_.regions, is_active)) active_.push_back(i);
    }
  }

  /// The gradient that an operand has so far, for the regions to add to in place.
  Variable TakeSum(const Variable& operand) {
    const Adjoint adjoint = std::exchange(outer_.AdjointOf(operand), {});
    outer_.AdjointOf(operand).is_masked = adjoint.is_masked;
    return adjoint.Sum(b_, *operand);
  }

  /// `seed` gives the sweep the gradients to start from. `arrays` are those of `rewound_`.
  Variables Through(Tape::Level& level, std::span<const Variable> arrays,
                    const std::function<void(Sweep&)>& seed) {
    const Program& region = level.region;
    Primals primals(outer_.primals, tape_, level);
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (const std::optional<Trail> trail = TrailOf(region, rewound_[i].result))
        primals.Rewind(*trail, region.outputs()[rewound_[i].result], arrays[i]);
    }
    primals.DefineSymbols();
    Sweep sweep(outer_.context, region, primals, outer_.repeats || ops::IsLoop(op_));
    seed(sweep);
    sweep.Run();
    b_.origin = op_.origin;
    Variables outputs;
    for (const size_t i : active_) {
      const Variable& input = region.GetInputs()[i];
      is_masked_ |= sweep.AdjointOf(input).is_masked;
      outputs.push_back(sweep.AdjointOf(input).Sum(b_, *input));
    }
    for (const Overwrite& array : rewound_)
      outputs.push_back(
          primals.Of(region.GetInputs()[array.operand - (ops::IsBranch(op_) ? 1 : 0)]));
    return outputs;
  }

  Variables LastVersions() const {
    Variables arrays;
    for (const Overwrite& array : rewound_)
      arrays.push_back(outer_.primals.Of(op_.outputs[array.result]));
    return arrays;
  }

  void Deliver(const Variables& results) const {
    for (size_t i = 0; i < active_.size(); ++i) {
      const Variable& operand = passed_[active_[i]];
      outer_.AdjointOf(operand).Add(b_, results[i], *operand);
      outer_.AdjointOf(operand).is_masked |= is_masked_;
    }
    for (const Overwrite& array : outer_.primals.RewoundAt(position_)) {
      const int64_t i =
          std::ranges::find(rewound_, array.result, &Overwrite::result) - rewound_.begin();
      outer_.primals.SetRewound(op_.inputs[array.operand], results[active_.size() + i]);
    }
  }

  Sweep& outer_;
  Builder& b_;
  const Operation& op_;
  const size_t position_;
  Tape& tape_;
  const std::span<const Variable> passed_;
  bool is_masked_;
  std::vector<size_t> active_;  // Positions among the regions' inputs.
  std::vector<Overwrite> rewound_;
};

class BranchReversal : Reversal {
 public:
  BranchReversal(Sweep& outer, size_t position, Tape& tape) : Reversal(outer, position, tape) {
    rewound_ = outer.primals.RewoundAt(position);
  }

  void Run() {
    const Variables arrays = LastVersions();
    Variables seeds;
    for (const Variable& result : op_.outputs) {
      const Adjoint& adjoint = outer_.AdjointOf(result);
      seeds.push_back(adjoint.empty() ? Variable() : adjoint.Sum(b_, *result));
    }
    Variables sums;
    for (const size_t i : active_)
      sums.push_back(outer_.AdjointOf(passed_[i]).empty() ? Variable() : TakeSum(passed_[i]));
    const auto seed = [&](Sweep& sweep) {
      const auto add = [&](const Variable& value, const Variable& term) {
        if (term.defined()) sweep.AdjointOf(value).Add(b_, term, *value);
        sweep.AdjointOf(value).is_masked = true;
      };
      for (size_t i = 0; i < seeds.size(); ++i) add(sweep.program.outputs()[i], seeds[i]);
      for (size_t i = 0; i < sums.size(); ++i) add(sweep.program.GetInputs()[active_[i]], sums[i]);
    };
    const auto way = [&](size_t region) {
      Tape::Level& level = tape_.Open(outer_.primals.level(), position_, op_, region);
      return [&, this] {
        const auto build = [&](const Variables&) { return Through(level, arrays, seed); };
        if (level.parent != nullptr) return build({});  // The outer gradient renames it.
        const Program own = WithOwnSymbols(b_, b_.BuildRegion({}, build));
        return Replay(b_, own, own.GetInputs()).Append(own.instructions()).Of(own.outputs());
      };
    };
    const auto first = way(0);
    Deliver(b_.Cond(outer_.primals.Of(op_.inputs[0]), first, way(1)));
  }
};

class LoopReversal : Reversal {
 public:
  LoopReversal(Sweep& outer, size_t position, Tape& tape)
      : Reversal(outer, position, tape),
        level_(tape.Open(outer.primals.level(), position, op_, 0)) {
    for (size_t i = 0; i < op_.outputs.size(); ++i) {
      const std::optional<Trail> trail = CarriedTrail(op_, i);
      if (trail && trail->RepaysUndoing(op_.outputs[i])) rewound_.push_back({i, i});
    }
  }

  void Run() {
    Operation loop{.def = &FindOp("for")};
    std::vector<TensorType> types;
    for (const size_t i : active_) AddGradient(i, loop, types);
    for (const Variable& array : LastVersions()) {
      loop.inputs.push_back(array);
      types.push_back(*array);
    }
    Dim first;
    const bool is_counted = op_.def->counts;
    Dim count = is_counted ? ops::CountOf(op_) : Dim();
    if (!Tape::HasFixedCount(level_)) {
      const Variable before = tape_.IterationsSoFar(level_, /*after=*/false);
      first = level_.parent == nullptr ? 0 : b_.SizeOf(before);
      if (!is_counted) {
        const Variable difference =
            b_.Subtract(tape_.IterationsSoFar(level_, /*after=*/true), before);
        count = b_.SizeOf(difference);
      }
    }
    const ir::Expr counter = ir::RunTimeSize(b_.NewSymbolName("i"), count);
    const Dim undone = count - 1 - Dim::Of(counter);
    Tape::SetIteration(level_, first + undone);
    const Program body =
        b_.BuildRegion(types, [&](const Variables& carried) { return Iteration(carried); });
    loop.inputs.insert(loop.inputs.end(), body.GetInputs().begin() + std::ssize(types),
                       body.GetInputs().end());
    loop.symbols.insert(loop.symbols.begin(), counter);
    loop.regions = {is_counted ? WithCounter(b_, body, op_.symbols[0], undone)
                               : WithOwnSymbols(b_, body)};
    Deliver(b_.Append(std::move(loop)));
  }

 private:
  bool IsCarried(size_t input) const { return input < op_.outputs.size(); }
  /// Whether the gradient for a carried value follows its lengths, and does not keep the last ones.
  bool FollowsLengths(size_t input) const { return IsCarried(input) && !CarriedTrail(op_, input); }

  bool Changes(const Dim& length) const {
    return std::ranges::any_of(op_.lasting_symbols(),
                               [&](const ir::Expr& n) { return Mentions(length, n); });
  }

  /// Has the reverse loop carry the gradient for an input of the body.
  void AddGradient(size_t input, Operation& loop, std::vector<TensorType>& types) {
    Variable initial;
    if (IsCarried(input)) {
      const Adjoint& adjoint = outer_.AdjointOf(op_.outputs[input]);
      // What the last iteration gives may be unused.
      is_masked_ |= adjoint.is_masked || adjoint.empty();
      initial = adjoint.Sum(b_, *op_.outputs[input]);
    } else {
      initial = TakeSum(passed_[input]);
    }
    Shape shape = FollowsLengths(input) ? op_.outputs[input].shape() : initial.shape();
    TensorType& type = types.emplace_back(initial.type(), shape);
    for (size_t d = 0; d < shape.size(); ++d) {
      if (!Changes(shape[d])) continue;
      // In the body, the forward loop's symbols are the lengths of one iteration.
      if (FollowsLengths(input)) {
        type.shape[d] = Dim::Of(loop.symbols.emplace_back(ir::RunTimeSize(b_.NewSymbolName("n"))));
      } else {
        type.shape[d] = shape[d] = b_.SizeOf(b_.ValueOf(shape[d]));
      }
    }
    loop.inputs.push_back(Resized(b_, initial, shape));
  }

  Variables Iteration(const Variables& carried) {
    const Program& body = op_.regions[0];
    Variables next = Through(level_, std::span(carried).subspan(active_.size()), [&](Sweep& sweep) {
      for (size_t i = 0; i < active_.size(); ++i) {
        const size_t input = active_[i];
        const Variable& value = (IsCarried(input) ? body.outputs() : body.GetInputs())[input];
        sweep.AdjointOf(value).Add(b_, carried[i], *value);
        sweep.AdjointOf(value).is_masked |= IsCarried(input) && is_masked_;
      }
    });
    for (size_t i = 0; i < active_.size(); ++i) {
      const Variable& like = FollowsLengths(active_[i]) ? body.GetInputs()[active_[i]] : carried[i];
      next[i] = Resized(b_, next[i], like.shape());
    }
    return next;
  }

  Tape::Level& level_;
};

}  // namespace

void ReverseRegions(Sweep& outer, size_t position) {
  const Instruction& op = outer.program[position];
  std::optional<Tape> own;
  Tape& tape =
      outer.primals.tape() != nullptr ? *outer.primals.tape() : own.emplace(outer.context.b, op);
  const auto record = [&] {
    if (own) own->Record();
  };
  try {
    ops::IsLoop(*op) ? LoopReversal(outer, position, tape).Run()
                     : BranchReversal(outer, position, tape).Run();
  } catch (const Error&) {
    record();  // The builder stays usable, though some ops may read the tape already.
    throw;
  }
  record();
}

}  // namespace cinn::pass
