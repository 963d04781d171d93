// A set of ops as expressions over shared axes. It says what to compute, and nothing of how.
#pragma once

#include <array>
#include <bit>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "cinn/graph/program.h"
#include "cinn/ir/index.h"
#include "cinn/ir/stmt.h"

namespace cinn::kernel {

using ir::AxisSet;
using ir::Expr;

using Unpack = std::function<void(const Tensor& packed, const Tensor& original)>;

struct Buffer {
  graph::Variable variable;
  Tensor constant;  // Defined if the data is part of the program.
  bool is_output = false;
  /// Where a back end has replaced `constant` by a packed copy: the way back, if there is one.
  Unpack unpack;
  bool is_in_place = false;  // An output that starts as the operand of an `update`.
};

/// For every value of the axes in `offset`: buffer[offset] = value.
struct Output {
  int buffer;
  Expr offset;
  Expr value;
};

/// Kernels that run in turn on one block of rows, and then on the next. See chain.h.
struct Chain {
  Dim blocks;
  std::vector<ir::Let> places;  // Where the block lies, in terms of its number.
  /// A block of each value that the links pass on. They are numbered after the kernel's buffers.
  std::vector<graph::TensorType> passed;
  std::vector<std::vector<Output>> links;
};

struct Kernel {
  std::vector<Buffer> buffers;
  std::vector<Output> outputs;
  std::optional<Chain> chain;  // In place of `outputs`.

  /// The offset and the value of each output in turn.
  std::vector<Expr> Roots() const;
  void SetRoots(std::span<const Expr> roots);
  std::string str() const;
};

/// Whether the kernel can fail the call with a bad index.
bool ChecksIndices(const Kernel& kernel);

/// The axes that occur among some expressions, by number.
class Axes {
 public:
  Axes() = default;
  explicit Axes(std::span<const Expr> nodes);

  AxisSet all() const { return all_; }
  /// In order of number.
  std::vector<Expr> Of(AxisSet set) const;
  /// The number of points that `set` spans.
  Dim Volume(AxisSet set) const;
  double EstimateVolume(AxisSet set) const;

 private:
  std::array<Expr, ir::kMaxAxes> by_number_;
  std::array<double, ir::kMaxAxes> estimated_extents_{};
  AxisSet all_ = 0;
};

/// Adds the lowest free number to `taken`, which must not be full, and returns it.
int TakeAxisNumber(AxisSet& taken);

/// These ops cannot be one kernel. The message says why.
struct TooComplex : std::runtime_error {
  using runtime_error::runtime_error;
};

enum class Limits : uint8_t {
  kNone,
  kFusion,  // Also give up where inlining swells the code, so that asking is always quick.
};

/// Computes `outputs` from whatever `ops` read and do not make. Every value is inlined where it is
/// read, so the result is right for any ops that have a `value`. Throws TooComplex.
Kernel LowerPrimitives(std::span<const graph::Instruction> ops, const graph::Variables& outputs,
                       Limits limits);

/// The same for any ops but routines. Each `store` among them, once they are expanded, ends a part,
/// and later parts read its result. Ids that the expansion adds mean nothing outside the parts.
std::vector<Kernel> Lower(std::span<const graph::Instruction> ops, const graph::Variables& outputs,
                          Limits limits);

/// One element that a kernel reads of an input, for each value of the axes in `index`.
struct Reading {
  graph::Variable variable;
  ir::Index index;
};

/// What LowerPrimitives would read to compute `outputs`. The axes of the first output have the
/// first numbers, in order, except that an axis of length 1 has none. Throws TooComplex.
std::vector<Reading> ReadingsOf(std::span<const graph::Instruction> ops,
                                const graph::Variables& outputs);

/// True only if the two indices name different elements, whatever values the axes of each have.
bool ProvablyApart(const ir::Index& a, const ir::Index& b, const Shape& shape);

}  // namespace cinn::kernel
