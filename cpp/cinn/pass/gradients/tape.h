// What a loop or a branch saves for its gradient. Each saved value has an array with a row for each
// run of its region, so the gradient reads them in any order, and one that it does not read is
// dead.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_set>

#include "cinn/graph/builder.h"
#include "cinn/graph/replay.h"

namespace cinn::pass {

/// For an outermost loop or branch, and all those in it.
class Tape {
 public:
  struct Level;

  /// A value that the regions carry: an array of rows, or a count.
  struct Slot {
    graph::Variable final;
    const Level* grows_in;  // Null if its length is fixed.
    bool is_flat = false;
  };
  using Values = std::map<const Slot*, graph::Variable>;

  /// One region of the nest.
  struct Level {
    Level* parent;
    size_t position;
    const graph::Operation& op;
    const graph::Program& region;
    /// The nearest loop around the region whose count varies, if there is one. Its iterations are
    /// numbered over all its runs.
    Level* numbered = nullptr;
    const Slot* iterations = nullptr;
    Dim iteration;
    Shape counters;  // Of the loops within `numbered`.
    Shape counts;
    std::vector<const Slot*> slots;  // Those of the regions within too.
    std::multimap<size_t, std::function<void(const graph::Replay&, Values&)>> writes;
    std::multimap<size_t, Level*> children;
  };

  /// Makes a value to save, from those that the region has so far.
  using Source = std::function<graph::Variable(const graph::Replay&)>;

  Tape(graph::Builder& b, graph::Instruction outermost);

  /// Whether the outermost op or one in it defines any of `symbols`.
  bool Defines(const std::vector<ir::Expr>& symbols) const;

  /// For a region of the op at `position` of `parent`, which is null for the outermost op.
  Level& Open(Level* parent, size_t position, const graph::Operation& op, size_t region);
  /// Whether the count of a loop is the same each time that it runs.
  static bool HasFixedCount(const Level& level);
  /// For another loop, the number of all its iterations before or after this run of it.
  graph::Variable IterationsSoFar(Level& level, bool after);
  /// Says which of all those iterations the gradient is at.
  static void SetIteration(Level& level, const Dim& iteration);

  /// Has the region save a value before its op at `position`, and appends the read of it.
  graph::Variable Keep(Level& level, size_t position, const graph::TensorType& type,
                       const Source& source);

  /// Replaces the outermost op by one that also fills the arrays.
  void Record();

 private:
  bool IsFixed(const Shape& shape) const;
  static std::vector<const Slot*> SlotsOf(const std::vector<Level*>& levels);
  Slot& NewSlot(Level& owner, graph::TensorType type, const Level* grows_in);
  using Saved = std::function<graph::Variable(const graph::Replay&, Values&)>;
  graph::Variable KeepInRows(Level& level, size_t position, const graph::TensorType& type,
                             const Saved& saved);
  graph::Variable KeepFlat(Level& level, size_t position, const graph::TensorType& type,
                           const Source& source);

  graph::Operation Extended(const graph::Operation& op, const graph::Variables& operands,
                            const std::vector<Level*>& levels, const Values& values);
  graph::Variables Run(Level& level, const graph::Variables& inputs, Values& values);

  graph::Builder& b_;
  graph::Instruction outermost_;
  std::unordered_set<ir::Expr> symbols_;  // All that are defined in the outermost op.
  std::deque<Level> levels_;
  std::deque<Slot> slots_;
};

}  // namespace cinn::pass
