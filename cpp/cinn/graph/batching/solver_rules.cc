// Solvers, and the steps of NumPy's and SciPy's own code. Each becomes one call for all examples.
#include <algorithm>
#include <array>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/batching/traits.h"

namespace cinn::graph::ops {
namespace {

using Solver = std::function<Variable(const Variable& matrices, const Variable& given)>;

/// `given` stands for the right-hand sides, and `shape` is that of one example's solutions.
Variable Solutions(const Batching& c, const Variable& given, const Shape& shape, bool is_on_left,
                   const Solver& solve) {
  const int64_t rank = std::ssize(shape);
  if (c.Varies(0) || given.shape() != c.WithCount(shape)) {
    const auto stacked = [&](const Variable& x, bool varies) {
      Shape each(x.shape().begin() + (varies ? 1 : 0), x.shape().end());
      each.insert(each.begin(), rank - std::ssize(each), 1);
      return c.examples.Stacked(Reshaped(c.b, x, varies ? c.WithCount(each) : each), rank);
    };
    return solve(stacked(c.operands[0], c.Varies(0)), stacked(given, c.Varies(1)));
  }
  // The right-hand sides of all examples lie side by side.
  const int64_t side = rank - (is_on_left ? 1 : 2);
  const Variable apart = WithAxisMoved(c.b, given, 0, side);
  Shape wide = shape;
  wide[side] *= c.count;
  const Variable solved = solve(c.operands[0], Reshaped(c.b, apart, wide));
  return WithAxisMoved(c.b, Reshaped(c.b, solved, apart.shape()), side, 0);
}

Variables Substitution(Batching& c) {
  const bool is_on_left = c.op.FindAttr(kLeftSide.name) == nullptr || c.op[kLeftSide];
  return {Solutions(c, c.operands[1], c.op.output().shape(), is_on_left,
                    [&](const Variable& a, const Variable& b) { return c.Again({a, b})[0]; })};
}

/// NumPy takes a vector for a column, but only if it has no other axis.
Variables SolveOnHost(Batching& c) {
  Variable given = c.operands[1];
  Shape shape = c.op.output().shape();
  if (c.op.inputs[1].rank() == 1) {
    shape.emplace_back(1);
    given = c.b.Op("expand_dims", {given}, {kAxes({-1})});
  }
  const auto solve = [&](const Variable& a, const Variable& b) {
    const bool is_wide = b.rank() == std::ssize(shape);
    const TensorType result{c.op.output().type(), is_wide ? b.shape() : c.WithCount(shape)};
    return c.Again({a, b}, {kResults({result})})[0];
  };
  return {Solutions(c, given, shape, /*is_on_left=*/true, solve)};
}

/// NumPy's own functions that treat all first axes of their one array as a batch. The tracer
/// counts the axes of a transform from the end.
bool TakesStacks(std::string_view function) {
  constexpr std::array kFunctions = {
      "linalg.inv",     "linalg.det",  "linalg.slogdet", "linalg.cholesky", "linalg.eig",
      "linalg.eigvals", "linalg.pinv", "linalg.cond",    "linalg.eigh",     "linalg.eigvalsh",
      "linalg.qr",      "linalg.svd",  "linalg.svdvals", "fft.fft",         "fft.ifft",
      "fft.rfft",       "fft.irfft",   "fft.fft2",       "fft.ifft2",       "fft.rfft2",
      "fft.irfft2",     "fft.fftn",    "fft.ifftn",      "fft.rfftn",       "fft.irfftn",
      "fft.hfft",       "fft.ihfft"};
  return std::ranges::any_of(kFunctions, [&](const char* name) {
    return function.starts_with(Str(kLibraryStep, "numpy.", name, "(array0"));
  });
}

Variables LibraryStep(Batching& c) {
  const std::string& function = c.op[kFunction];
  if (function.starts_with(Str(kLibraryStep, "numpy.linalg.solve(array0, array1)")) &&
      c.op[kPairs].empty())
    return SolveOnHost(c);
  Variables operands = c.operands;
  if (function.find("(elements0") != std::string::npos) {
    // A complex operand has a last axis for its parts by now, which the function does not see.
    const auto rank_of = [&](const Variable& x, size_t position) {
      return x.rank() - std::ranges::count(c.op[kPairs], position);
    };
    const int64_t rank = rank_of(c.op.output(), operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const Variable& own = c.op.inputs[i];
      operands[i] = c.Aligned(i, own.rank() + rank - rank_of(own, i));
    }
  } else if (operands.size() != 1 || !TakesStacks(function)) {
    return {};
  }
  std::vector<TensorType> results = c.op[kResults];
  for (TensorType& result : results) result.shape = c.WithCount(result.shape);
  return c.Again(operands, {kResults(results)});
}

}  // namespace

void AddSolverRules(OpTable& table) {
  SetRule(table, Substitution, {"triangular_solve", "forward_substitution"});
  SetRule(table, LibraryStep, {"call_packed"});
}

}  // namespace cinn::graph::ops
