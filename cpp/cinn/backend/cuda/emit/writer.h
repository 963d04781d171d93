// Writes one `__global__` function: its lines, the values in scope, and the parameters that they
// use.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cinn/backend/cuda/emit/expressions.h"
#include "cinn/backend/cuda/schedule/phase.h"
#include "cinn/runtime/plan.h"

namespace cinn::backend::cuda {

struct Buffer {
  std::string name;
  Type type;
};

class Writer {
 public:
  using Body = std::function<void()>;

  /// Indices have 32 bits if `narrow`, and 64 if not.
  Writer(Prelude& prelude, std::span<const Buffer> buffers, bool narrow)
      : prelude_(prelude), buffers_(buffers), narrow_(narrow) {}

  Prelude& prelude() { return prelude_; }
  std::string_view index_type() const { return narrow_ ? "int" : "int64"; }
  /// For a thread's position in a loop. It may run a little past the loop's end.
  std::string_view position_type() const { return narrow_ ? "uint32" : "int64"; }

  template <class... Pieces>
  void Line(const Pieces&... pieces) {
    body_ += Str(indent_, pieces..., "\n");
  }
  /// Braces, after `head`. What `body` names is forgotten afterwards.
  void Block(std::string_view head, const Body& body);
  /// Counts `variable` from 0. `unroll` steps go into one, and 0 means all.
  void Loop(std::string_view variable, const Dim& count, int unroll, const Body& body);
  /// Runs the body once for each of `tasks`, numbered by the text that it is given.
  void ForEachTask(const Dim& tasks, const Dim& blocks,
                   const std::function<void(const std::string&)>& body);

  std::string NewName(std::string_view stem) { return Str(stem, serials_[std::string(stem)]++); }
  /// Declares a constant, and gives its name.
  std::string Define(std::string_view type, std::string name, std::string_view value);
  std::string DefinePosition(std::string name, std::string_view value) {
    return Define(position_type(), std::move(name), value);
  }
  /// The text of `node`, until the block ends.
  void Bind(const Expr& node, Text text);
  /// The same for an axis that `counter` counts, in whatever type.
  void BindCounter(const Expr& axis, std::string_view counter) {
    Bind(axis, {Str(index_type(), "(", counter, ")")});
  }
  /// The text of every Load of that local.
  void BindLocal(const Expr& local, std::string text) {
    locals_[local.payload()] = std::move(text);
  }
  const std::string& LocalText(const Expr& local) const { return locals_.at(local.payload()); }
  /// Declares `axes`, outermost first, from a position among all their points.
  void BindAxes(std::span<const Expr> axes, const std::string& position);
  /// The same, and gives the condition that `position`, a variable, is below `count`. Unless it
  /// always is, a thread beyond it stands in for the last, so that loads need no branch.
  std::string PlaceAxes(std::span<const Expr> axes, const std::string& position, const Dim& count,
                        bool may_exceed);

  /// Writes what `roots` need, and gives their texts. Every load is done before it returns.
  std::vector<Text> Values(std::span<const Expr> roots);
  Text Value(const Expr& root) { return Values(std::span(&root, 1))[0]; }
  /// Computes here the largest values under `roots` that depend on none of `axes`.
  void Hoist(std::span<const Expr> roots, AxisSet axes);
  /// A number, or a parameter that the host computes.
  std::string Size(const Dim& size);
  /// The pointer that `place`, a Load, goes through.
  const std::string& Pointer(const Expr& place, bool written);

  /// Gives the function's source, and fills in the arguments of `launch`.
  std::string Finish(runtime::Plan::GpuLaunch& launch, int resident_blocks) const;

 private:
  bool IsLeaf(const Expr& node) const;
  Text LeafText(const Expr& node);
  Text OperandText(const Expr& user, size_t position) const;
  Text IndexText(const Expr& node, std::span<const Text> operands);
  Text RareText(const Expr& node, std::span<const Text> operands);
  Text NodeText(const Expr& node);
  Text Named(const Expr& node, const Text& text);

  Prelude& prelude_;
  std::span<const Buffer> buffers_;
  bool narrow_;

  std::string body_;
  std::string indent_ = "  ";
  std::map<std::string, int> serials_;
  std::unordered_map<Expr, Text> texts_;
  std::vector<Expr> history_;  // The keys of `texts_`, oldest first.
  std::map<int64_t, std::string> locals_;

  std::map<int, bool> is_written_;  // For each buffer in use.
  std::vector<Dim> sizes_;
  bool checks_indices_ = false;
};

/// All of the conditions that are not empty.
std::string AllOf(std::vector<std::string> conditions);
/// What makes a statement depend on `condition`, unless that is empty.
inline std::string If(const std::string& condition) {
  return condition.empty() ? "" : Str("if (", condition, ") ");
}

}  // namespace cinn::backend::cuda
