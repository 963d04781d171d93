// What the compiler did with a program, and why.
#pragma once

#include <string>
#include <vector>

#include "cinn/ir/dim.h"

namespace cinn::compiler {

/// One fusion group.
struct KernelReport {
  std::string name;
  std::vector<std::string> ops;  // Op types, in program order.
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  Dim bytes_moved;       // The size of all that it reads and writes.
  std::string schedule;  // One line for each phase.
  std::string source;    // LLVM IR or CUDA C. Empty for a routine.
};

/// Two kernels that pass on or share a value, and why they are not one.
struct Boundary {
  std::string first;
  std::string second;
  std::string value;
  std::string reason;
};

struct Report {
  std::vector<KernelReport> kernels;  // In the order in which they run.
  std::vector<Boundary> boundaries;
  Dim temporary_bytes;  // What a call needs beyond its inputs, outputs and per-thread scratch.

  std::string str() const;
};

}  // namespace cinn::compiler
