// The values of the forward program, where the gradient needs them. In the gradient of a region
// they are recomputed if that is cheap, got back by undoing writes, or else read from the tape.
#pragma once

#include <unordered_map>

#include "cinn/pass/gradients/tape.h"
#include "cinn/pass/gradients/trail.h"

namespace cinn::pass {

class Primals {
 public:
  /// For ops that are in the builder already, whose results can simply be read.
  explicit Primals(graph::Builder& b) : b_(b) {}
  /// For the region of `level`, whose gradient is being built.
  Primals(Primals& outer, Tape& tape, Tape::Level& level);

  Tape* tape() const { return tape_; }
  Tape::Level* level() const { return level_; }

  graph::Variable Of(const graph::Variable& value);
  /// Gives the run-time symbols of the region, a counter aside, the values that they had.
  void DefineSymbols();

  /// Has the writes of `trail` undone, one by one. `last` is what they had made of the array.
  void Rewind(const Trail& trail, const graph::Variable& output, const graph::Variable& last);
  /// The arrays that are rewound through the op at `position`.
  std::vector<graph::Overwrite> RewoundAt(size_t position) const;
  /// Undoes the op at `position`, if it is a write to such an array.
  void Undo(size_t position);
  /// For a loop or a branch, whose gradient has undone its writes.
  void SetRewound(const graph::Variable& version, const graph::Variable& value);

 private:
  void Survey();
  /// Whether getting `value` would take a copy of an array of which the region writes only a part.
  bool IsStale(const graph::Variable& value) const;
  bool Recomputes(const graph::Operation& op) const;
  graph::Variable Kept(const graph::Variable& value);
  void Obtain(const graph::Variable& value);

  graph::Builder& b_;
  Primals* outer_ = nullptr;
  Tape* tape_ = nullptr;
  Tape::Level* level_ = nullptr;
  size_t depth_ = 0;
  double most_kept_ = 0;  // A larger value is recomputed, whatever that costs.

  std::unordered_map<std::string, size_t> producers_;
  std::unordered_map<std::string, graph::Variable> captured_;  // The outer value behind an input.
  std::unordered_map<std::string, graph::Variable> known_;
  graph::IdSet invariant_;
  graph::IdSet versions_;  // Of the arrays that are changed in place.
  graph::IdSet rewound_;
  std::multimap<size_t, graph::Overwrite> undone_;
};

}  // namespace cinn::pass
