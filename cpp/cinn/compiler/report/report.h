// What the compiler did with a program, and why.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cinn/common/shared_text.h"
#include "cinn/graph/origin.h"
#include "cinn/ir/dim.h"

namespace cinn::compiler {

struct ValueReport {
  std::string id;
  Type type;
  Shape shape;
};

/// A copy, since an Operation may change and would keep its constants in memory.
struct OpReport {
  std::string type;
  std::vector<std::string> operands;
  std::vector<ValueReport> results;
  std::string fill;  // The value of every element, for an op that fills.
  graph::Origin origin;
};

struct Report;

/// One fusion group.
struct KernelReport {
  std::string name;
  std::vector<OpReport> ops;  // In program order.
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  Dim bytes_moved;       // The size of all that it reads and writes.
  std::string schedule;  // One line for each phase.
  SharedText source;     // LLVM IR or CUDA C. Empty for a routine.
  size_t end_step = 0;   // Its steps of the plan follow the previous kernel's, up to this one.
  std::optional<double> seconds;  // In a profile, which times a loop or a branch as a whole.
  std::vector<Report> regions;    // Of a loop or a branch.

  /// The user's lines that it carries out, in order within each file.
  std::vector<graph::Origin> Lines() const;
  /// In bytes a second, in a profile.
  std::optional<double> Bandwidth() const;
};

/// Two kernels that pass on or share a value, and why they are not one.
struct Boundary {
  std::string first;
  std::string second;
  std::string value;
  std::string reason;
};

struct Report {
  /// Gives the text of a line of the user's code.
  using LineReader = std::function<std::string(const graph::Origin&)>;

  std::vector<ValueReport> inputs;
  std::vector<ValueReport> outputs;
  std::vector<KernelReport> kernels;  // In the order in which they run.
  std::vector<Boundary> boundaries;
  Dim temporary_bytes;  // What a call needs beyond its inputs, outputs and per-thread scratch.
  bool on_gpu = false;
  int64_t runs = 0;                  // How many a profile made.
  std::string sizes;                 // The values of the symbols in those runs, as in "n = 3".
  std::vector<std::string> outside;  // What a jitted function reads besides its arguments.

  std::string str(const LineReader& read_line = {}) const;
};

// For people: three digits and a unit.
std::string BytesStr(const Dim& bytes);
std::string SecondsStr(double seconds);
std::string BandwidthStr(double bytes_a_second);

}  // namespace cinn::compiler
