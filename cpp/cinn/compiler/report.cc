#include "cinn/compiler/report.h"

#include <sstream>

#include "cinn/common/text.h"

namespace cinn::compiler {

std::string Report::str() const {
  std::string text =
      Str(kernels.size(), kernels.size() == 1 ? " kernel, " : " kernels, ",
          temporary_bytes.is_constant() ? Str(temporary_bytes, " bytes of temporaries\n")
                                        : "temporaries sized at run time\n");
  for (const KernelReport& kernel : kernels) {
    text += Str("\n", kernel.name, "\n  ops:    ", Join(kernel.ops),
                "\n  reads:  ", Join(kernel.reads, ", ", QuoteName),
                "\n  writes: ", Join(kernel.writes, ", ", QuoteName),
                "\n  moves:  ", kernel.bytes_moved, " bytes\n");
    std::istringstream phases(kernel.schedule);
    for (std::string phase; std::getline(phases, phase);) text += Str("  phase:  ", phase, "\n");
  }
  if (!boundaries.empty()) text += "\nboundaries\n";
  for (const Boundary& boundary : boundaries) {
    text += Str("  ", boundary.first, " | ", boundary.second, " at ", QuoteName(boundary.value),
                ": ", boundary.reason, "\n");
  }
  return text;
}

}  // namespace cinn::compiler
