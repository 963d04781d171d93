#include "cinn/graph/layers/spatial.h"

#include <algorithm>

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {

Layout ImageLayout(const Operation& op) {
  const int64_t rank = op.inputs[0].rank();
  if (rank < 3 || rank > 5) throw ValueError("expected a rank from 3 to 5, got ", *op.inputs[0]);
  const std::string& format = op[kDataFormat];
  for (const char* first : {"NCHW", "NCL", "NCW", "NCDHW", "AnyLayout"}) {
    if (format == first) return {rank - 2, false};
  }
  for (const char* last : {"NHWC", "NLC", "NWC", "NDHWC"}) {
    if (format == last) return {rank - 2, true};
  }
  throw ValueError("expected the data_format \"NCHW\" or \"NHWC\", got ", Quote(format));
}

Ints ForEachAxis(const Operation& op, AttrKey<Ints> key, int64_t count, int64_t least) {
  const Ints& given = op[key];
  Ints all = given.empty() ? Ints{least} : given;
  if (all.size() <= 2 && all.front() == all.back()) all.resize(count, all.front());
  if (std::ssize(all) == count && std::ranges::min(all) >= least) return all;
  throw ValueError("expected ", count, " numbers of ", least, " or more as the ", key.name,
                   ", got ", ListStr(given));
}

Padding PaddingOf(const Operation& op, AttrKey<Ints> key, const std::vector<Window>& windows,
                  const Shape& lengths) {
  const int64_t rank = std::ssize(windows);
  if (op.FindAttr(kPaddingAlgorithm.name) == nullptr || op[kPaddingAlgorithm] == "EXPLICIT") {
    const Ints amounts = ForEachAxis(op, key, std::ssize(op[key]) == 2 * rank ? 2 * rank : rank, 0);
    return {{amounts.begin(), amounts.begin() + rank}, {amounts.end() - rank, amounts.end()}};
  }
  CheckChoice(op, kPaddingAlgorithm, {"EXPLICIT", "SAME", "VALID"});
  if (op[kPaddingAlgorithm] == "VALID") return {Shape(rank), Shape(rank)};
  Padding padding;
  for (int64_t d = 0; d < rank; ++d) {
    const int64_t stride = windows[d].stride;
    const Dim needed = (CeilDiv(lengths[d], stride) - 1) * stride + windows[d].span();
    const Dim total = Max(needed - lengths[d], 0);
    padding.before.push_back(FloorDiv(total, 2));
    padding.after.push_back(total - padding.before.back());
  }
  return padding;
}

}  // namespace cinn::graph::ops
