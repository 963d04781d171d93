// Decides which values of a block share a buffer. An op that writes in place takes over its
// operand's if nothing needs that afterwards, and an output is made where it must end up if that
// place is free by then. A lone reshape of a dead value only renames it. Everything else is copied.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cinn/compiler/plan/block.h"
#include "cinn/graph/op.h"

namespace cinn::compiler {

/// Where an output of a block must end up.
struct Destination {
  Shape shape;
  std::optional<size_t> input;  // The one that is there at first, which the block may change.
};

class Sharing {
 public:
  /// Values that take turns in one buffer.
  struct Lineage {
    graph::Variable first;
    int born = -1;       // The node that makes the first, or -1 if that is an input.
    int last_read = -1;  // The node that reads the last, or one past the nodes for an output.
    bool is_changed = false;
    bool is_swapped = false;       // A loop carries it, and swaps its block.
    bool is_copied = false;        // It starts as an input, whose own buffer it cannot use.
    std::optional<size_t> output;  // It lives in the destination of this one.
  };

  /// The outputs of the outermost block are the call's results, which may get blocks.
  Sharing(const Block& block, const std::vector<Destination>& destinations, bool is_outermost);

  const std::vector<Lineage>& lineages() const { return lineages_; }
  size_t LineageOf(const graph::Variable& value) const { return lineage_of_.at(value.id()); }
  /// Whether the output has to be moved to its destination at the end.
  bool IsMoved(size_t output) const { return lineages_[outputs_[output]].output != output; }
  /// Whether the node is a reshape that needs no step.
  bool IsRenaming(size_t node) const { return renamings_.contains(node); }
  const Sharing& OfRegion(size_t node, size_t region) const { return regions_.at(node)[region]; }

 private:
  /// Gives the result of a lone reshape its operand's buffer, if it can.
  bool Rename(const Block& block, int position);
  void Visit(const Node& node, int position, const std::vector<Destination>& destinations);
  void VisitRegions(const Node& node, int position, const std::vector<graph::Overwrite>& shared);
  void PlaceOutputs(const Block& block, const std::vector<Destination>& destinations,
                    bool is_outermost);

  std::vector<Lineage> lineages_;  // Those of the inputs come first, in order.
  std::unordered_map<std::string, size_t> lineage_of_;
  std::unordered_map<std::string, int> last_reads_;
  std::vector<size_t> outputs_;
  std::unordered_set<size_t> renamings_;
  std::unordered_map<size_t, std::vector<Sharing>> regions_;
};

/// The op of `group` that may write in place, or null.
const graph::Operation* OverwriterIn(const fusion::Group& group);

}  // namespace cinn::compiler
