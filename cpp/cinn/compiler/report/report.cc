#include "cinn/compiler/report/report.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "cinn/common/text.h"

namespace cinn::compiler {
namespace {

using graph::Origin;

std::string Fixed(double value, int decimals) {
  std::array<char, 32> digits{};
  return {
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr};
}

/// Each of `units` is a thousand of the one before.
std::string Scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const bool is_whole = value >= 99.95 || unit == units.begin();
  return Str(Fixed(value, is_whole ? 0 : 1 + static_cast<int>(value < 9.995)), " ", *unit);
}

/// "a, b x2": each type once, in order of first use.
std::string OpsStr(const std::vector<OpReport>& ops) {
  std::vector<std::string_view> types;
  for (const OpReport& op : ops) {
    if (std::ranges::count(types, op.type) == 0) types.push_back(op.type);
  }
  return Join(types, ", ", [&](std::string_view type) {
    const auto count = std::ranges::count(ops, type, &OpReport::type);
    return count == 1 ? Str(type) : Str(type, " x", count);
  });
}

std::string LineStr(const Origin& origin, const Report::LineReader& read_line) {
  std::string text = origin.file;
  if (origin.line != 0) {
    text = Str(text.substr(text.rfind('/') + 1), ":", origin.line);
    if (const std::string code = read_line ? read_line(origin) : ""; !code.empty())
      text += Str("  ", code);
  }
  // A terminal would obey them.
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::string TimeStr(double seconds, double total, std::optional<double> bandwidth) {
  return Str(SecondsStr(seconds), total > 0 ? Str(", ", Fixed(100 * seconds / total, 0), "%") : "",
             bandwidth ? Str(", ", BandwidthStr(*bandwidth)) : "");
}

std::string KernelsStr(const Report& report, double seconds, const Report::LineReader& read_line);

std::string KernelStr(const KernelReport& kernel, double total_seconds,
                      const Report::LineReader& read_line) {
  std::string text = kernel.name + "\n";
  const auto add = [&](std::string_view label, const std::string& lines) {
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line); label = "")
      text += Str("  ", label, std::string(10 - label.size(), ' '), line, "\n");
  };
  if (kernel.seconds) add("time:", TimeStr(*kernel.seconds, total_seconds, kernel.Bandwidth()));
  add("lines:",
      Join(kernel.Lines(), "\n", [&](const Origin& line) { return LineStr(line, read_line); }));
  add("ops:", OpsStr(kernel.ops));
  add("reads:", Join(kernel.reads, ", ", QuoteName));
  add("writes:", Join(kernel.writes, ", ", QuoteName));
  add("moves:", BytesStr(kernel.bytes_moved));
  add("schedule:", kernel.schedule);
  for (const Report& region : kernel.regions) {
    const bool is_first = &region == kernel.regions.data();
    text += kernel.regions.size() == 1 ? "  body:\n" : is_first ? "  if true:\n" : "  if false:\n";
    std::istringstream stream(KernelsStr(region, 0, read_line));
    for (std::string line; std::getline(stream, line);)
      text += line.empty() ? "" : Str("    ", line, "\n");
  }
  return text;
}

std::string KernelsStr(const Report& report, double seconds, const Report::LineReader& read_line) {
  std::string text;
  for (const KernelReport& kernel : report.kernels)
    text += "\n" + KernelStr(kernel, seconds, read_line);
  if (!report.boundaries.empty()) text += "\nboundaries\n";
  for (const Boundary& boundary : report.boundaries) {
    text += Str("  ", boundary.first, " | ", boundary.second, " at ", QuoteName(boundary.value),
                ":\n    ", boundary.reason, "\n");
  }
  return text;
}

}  // namespace

std::string BytesStr(const Dim& bytes) {
  if (!bytes.is_constant()) return Str(bytes, " bytes");
  return Scaled(static_cast<double>(bytes.constant()), {"bytes", "kB", "MB", "GB", "TB"});
}

std::string SecondsStr(double seconds) { return Scaled(seconds * 1e9, {"ns", "us", "ms", "s"}); }

std::string BandwidthStr(double bytes_a_second) {
  return Scaled(bytes_a_second, {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"});
}

std::vector<Origin> KernelReport::Lines() const {
  // Equal fills are shared, so a fill's line may have nothing to do with this kernel.
  const bool only_fills = std::ranges::none_of(ops, &std::string::empty, &OpReport::fill);
  std::vector<Origin> lines;
  for (const OpReport& op : ops) {
    if (op.origin.known() && (op.fill.empty() || only_fills) &&
        std::ranges::count(lines, op.origin) == 0)
      lines.push_back(op.origin);
  }
  std::ranges::sort(lines, {}, [](const Origin& at) { return std::tie(at.file, at.line); });
  return lines;
}

std::optional<double> KernelReport::Bandwidth() const {
  if (!seconds) return {};
  return *seconds > 0 ? static_cast<double>(bytes_moved.constant()) / *seconds : 0;
}

std::string Report::str(const LineReader& read_line) const {
  std::string text =
      Str(kernels.size(), kernels.size() == 1 ? " kernel" : " kernels", " for the ",
          on_gpu ? "GPU, " : "CPU, ",
          temporary_bytes.is_constant() ? Str(BytesStr(temporary_bytes), " of temporaries\n")
                                        : "temporaries sized at run time\n");
  double seconds = 0;
  for (const KernelReport& kernel : kernels) seconds += kernel.seconds.value_or(0);
  if (runs > 0) {
    text += Str(SecondsStr(seconds), " in kernels, ",
                runs == 1 ? "in 1 run" : Str("by the medians of ", runs, " runs"),
                sizes.empty() ? "" : ", where ", sizes, "\n");
  }
  if (!outside.empty())
    text += Str("\nFrom outside, in each call:\n  ", Join(outside, "\n  "), "\n");
  return text + KernelsStr(*this, seconds, read_line);
}

}  // namespace cinn::compiler
