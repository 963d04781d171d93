// The definition of an op, and the table of all of them.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cinn/graph/program.h"
#include "cinn/ir/build.h"
#include "cinn/ir/index.h"
#include "cinn/runtime/plan.h"

namespace cinn::graph {

class Backward;
class Batching;
class Builder;

/// How an op relates the positions of its results to those of its operands. Weakest first.
enum class OpKind : uint8_t { kElementwise, kBroadcast, kInjective, kReduce, kOpaque };

/// What an op makes of complex operands and results, which SplitComplex turns into real ones.
enum class OnComplex : uint8_t {
  kRefuses,
  kEachPart,  // It moves or adds elements, so it treats the real and the imaginary parts alike.
  kProduct,   // It is linear in each of its two operands, so it takes four real products.
  kOwnRule,
};

/// What a shape rule finds out about one use of an op.
struct Inference {
  std::vector<TensorType> results;
  std::vector<runtime::Requirement> requirements;  // Left to check when the symbols have values.

  void Result(Type type, Shape shape) { results.push_back({type, std::move(shape)}); }
  /// Demands `non_negative >= 0`.
  void Require(const Dim& non_negative, const std::string& message,
               ErrorKind kind = ErrorKind::kValue);
  void RequireEqual(const Dim& a, const Dim& b, const std::string& message);
};

/// The element that an index-to-value function is asked for, and its access to the operands.
class Element {
 public:
  Element(const Operation& op, size_t result, ir::Index index)
      : op(op), result(result), index(std::move(index)) {}
  virtual ~Element() = default;

  /// An operand's element. Where `guard` fails, `at` may be out of range and the value is unused.
  virtual ir::Expr Read(size_t operand, const ir::Index& at, const ir::Expr& guard) = 0;
  ir::Expr Read(size_t operand, const ir::Index& at) { return Read(operand, at, ir::True()); }
  /// Axes to reduce over, one for each of these dimensions of the first operand.
  virtual std::vector<ir::Expr> ReduceAxes(const Ints& dimensions) = 0;
  /// The element at `offset` of the op's `values` attribute.
  virtual ir::Expr ReadValues(const Dim& offset) = 0;
  /// `position`, counted from the end if negative. Outside [0, extent), the call fails.
  virtual ir::Expr CheckIndex(const ir::Expr& position, const Dim& extent, ir::Check check) = 0;
  /// The element at `at` of this result of the op's region, when its counter is `counter`.
  virtual ir::Expr ReadRegion(const Dim& counter, const ir::Index& at) = 0;

  const Operation& op;
  const size_t result;
  const ir::Index index;
};

inline constexpr int kAnyCount = -1;

/// A result that starts as one of the operands, so that the two can share a buffer.
struct Overwrite {
  size_t operand;
  size_t result;
};

/// An op has one of three forms: `value`, which fuses freely; `decompose`; or neither, a routine.
/// An op with both runs by `value`, and is expanded only by the Decomposer.
struct OpDef {
  std::string_view name;
  OpKind kind = OpKind::kElementwise;
  int operands = 1;
  Attributes attributes;        // With their defaults.
  bool widens = false;          // AutoCast runs it in float32.
  bool is_view = false;         // It only moves or makes elements, so repeating it costs nothing.
  bool has_effects = false;     // It runs in its turn, even if nothing reads its results.
  bool is_random = false;       // Two uses differ, even with equal attributes.
  bool checks_indices = false;  // Its operands' values can make the call fail.
  bool is_fill = false;         // Every element is its attribute `value`.
  bool is_reshape = false;      // It gives its operand's elements in the same order.
  bool is_commutative = false;
  bool is_matrix_product = false;
  bool is_stored = false;  // A kernel writes its result to memory before anything reads it.
  int regions = 0;
  bool counts = false;  // Its first symbol counts the runs of its region.
  bool defines_symbols = false;
  /// The Decomposer leaves it, so that later passes can find it. Lowering expands it.
  bool stays_whole = false;
  /// It may decompose to a routine, which no kernel can hold, so a Graph always expands it.
  bool hides_routine = false;
  OnComplex on_complex = OnComplex::kRefuses;

  std::function<void(const Operation&, Inference&)> infer;
  std::function<ir::Expr(Element&)> value;
  /// Returns the results, or nothing to leave the op as it is.
  std::function<Variables(Builder&, const Operation&)> decompose;

  /// Passes the gradients of its results back to its operands. Without it, the gradient is that of
  /// the decomposition.
  std::function<void(Backward&)> gradient;
  /// Gives its results for all indices of a `map` at once.
  std::function<Variables(Batching&)> batch;

  /// Only a front end's spelling has it. It appends the core ops and layers that a use stands for.
  std::function<Variables(Builder&, const Operation&)> translate;

  /// Whether a use whose result has the type of its one operand also leaves each element alone.
  bool (*is_identity)(const Operation&) = nullptr;
  /// The operands that it changes in place, if nothing else needs them afterwards.
  std::vector<Overwrite> (*overwrites)(const Operation&) = nullptr;

  bool is_routine() const { return !value && !decompose; }
  /// The declaration of an attribute, or an error that lists those there are.
  const Attribute& Declared(std::string_view attribute) const;
};

using OpTable = std::vector<OpDef>;

/// The ops that passes, kernels and back ends know. Each has one meaning.
const OpTable& CoreOps();
/// The ops of neural networks, which every front end uses.
const OpTable& Layers();

/// Checks `op` against its definition. Errors name the op.
Inference Infer(const Operation& op);
/// The same for an op that has its results, which must still fit: its attributes and variables
/// can be changed after it is built.
Inference InferAgain(const Operation& op);

/// What `op.def->overwrites` gives, or nothing.
std::vector<Overwrite> OverwritesOf(const Operation& op);

}  // namespace cinn::graph
