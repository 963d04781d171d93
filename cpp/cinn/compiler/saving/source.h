// What an executable keeps so that it can be saved, and compiled again wherever it is loaded.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cinn/common/target.h"
#include "cinn/compiler/signature.h"
#include "cinn/kernel/kernel.h"

namespace cinn::compiler {

/// A program that the passes have rewritten. What remains is to group and compile it.
struct Rewritten {
  Target target;
  graph::Program program;
  Signature signature;  // Of the program as its user wrote it.
  std::vector<std::string> grouping_passes;
};

/// How a kernel holds a constant: as it is, or as a packed copy that `unpack` can write back.
struct HeldConstant {
  std::pair<void*, int64_t> original;  // The address and the size that it had.
  Tensor held;
  kernel::Unpack unpack;
};

class Source {
 public:
  /// It holds no tensor yet, so that each can be freed once it is packed.
  explicit Source(const Rewritten& rewritten);
  /// The inverse: `tensors` are what Data gave.
  static Rewritten Decode(std::string_view encoded, std::span<const Tensor> tensors,
                          int64_t version);

  void Hold(HeldConstant constant);

  const std::string& encoded() const { return encoded_; }
  size_t tensor_count() const { return tensors_.size(); }
  /// The bytes of a tensor of the program. Those that no kernel reads may be zeros.
  Tensor Data(size_t tensor) const;

 private:
  struct Copies {
    int64_t bytes;
    std::vector<HeldConstant> held;
  };

  std::string encoded_;
  std::vector<Copies> tensors_;
  std::map<std::pair<void*, int64_t>, size_t> positions_;
};

}  // namespace cinn::compiler
