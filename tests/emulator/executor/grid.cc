#include "executor/grid.h"

#include <algorithm>
#include <ranges>

#include "executor/block.h"
#include "text.h"

namespace emulator {
namespace {

/// So few blocks run twice, with blocks, warps and lanes in both orders, and must store the same.
/// More alternate the order of their warps: neighbours run the same code, so each order is still
/// seen, and the test compares values. A race in shared memory is found in any order.
constexpr unsigned kFewBlocks = 8;
/// The compiler reports no store to an address that it has just reported a load of, so the journal
/// can miss an update in place. Regions up to this size are therefore put back whole.
constexpr size_t kMostSavedBytes = 1 << 16;

}  // namespace

std::string RunGrid(const Entry& entry, const Grid& grid,
                    const std::vector<unsigned long long>& arguments,
                    const std::vector<Region>& regions) {
  position = {{}, {}, {grid.threads, 1, 1}, {grid.blocks, 1, 1}};
  const auto run = [&](bool reversed, Journal* journal) -> std::string {
    BeginLaunch(regions, grid.shared_bytes, journal);
    for (unsigned i = 0; i < grid.blocks; ++i) {
      position.block.x = reversed ? grid.blocks - 1 - i : i;
      PoisonSharedMemory();
      const bool warps_reversed = grid.blocks > kFewBlocks ? i % 2 == 0 : reversed;
      const std::string fault = RunBlock(entry, arguments.data(), warps_reversed);
      if (!fault.empty()) return Str("block ", position.block.x, ", ", fault);
    }
    return "";
  };
  if (grid.blocks > kFewBlocks) return run(true, nullptr);

  std::vector<std::pair<char*, std::vector<char>>> saved;
  for (const Region& region : regions) {
    if (region.writable && region.bytes.size() <= kMostSavedBytes)
      saved.emplace_back(region.bytes.data(),
                         std::vector(region.bytes.begin(), region.bytes.end()));
  }
  Journal first;
  // With atomics, any thread may rightly be the first.
  if (std::string fault = run(false, &first); !fault.empty() || first.has_atomics) return fault;
  std::vector<char> results;
  for (const Journal::Store& store : first.stores) results.push_back(*store.address);
  for (const Journal::Store& store : std::views::reverse(first.stores)) {
    *store.address = store.before;
  }
  for (const auto& [start, bytes] : saved) std::ranges::copy(bytes, start);
  Journal second;
  if (std::string fault = run(true, &second); !fault.empty()) return fault;
  const auto stored =
      std::views::transform(first.stores, [](auto store) { return *store.address; });
  if (second.stores.size() == results.size() && std::ranges::equal(stored, results)) return "";
  return "race: what it stores in global memory depends on the order in which threads run";
}

}  // namespace emulator
