// Records of an even length are halved by unzipping pairs of pieces. With an odd length, a field's
// elements all lie in different lanes, so blends collect them and one permutation orders them.
#include "cinn/backend/cpu/llvm/shuffles.h"

#include <algorithm>
#include <array>
#include <bit>

namespace cinn::backend::cpu {
namespace {

Value Mix(LlvmWriter& out, const Value& a, const Value& b, const std::function<int(int)>& source) {
  return out.Shuffle(a, b, a.lanes, source);
}

/// Each lane from the same lane of the vector that `choice` gives for it.
Value Blend(LlvmWriter& out, const std::vector<Value>& vectors,
            const std::function<int(int)>& choice) {
  Value blended = vectors[0];
  const int lanes = blended.lanes;
  for (int v = 1; v < std::ssize(vectors); ++v) {
    blended = Mix(out, blended, vectors[v], [&](int i) { return choice(i) == v ? lanes + i : i; });
  }
  return blended;
}

/// For each lane: the record whose `field` lies in that lane of some piece.
std::vector<int> RecordsByLane(int lanes, int fields, int field) {
  std::vector<int> records(lanes);
  for (int record = 0; record < lanes; ++record)
    records[(record * fields + field) % lanes] = record;
  return records;
}

std::vector<Value> InterleaveOdd(LlvmWriter& out, std::vector<Value> fields) {
  const int count = static_cast<int>(fields.size());
  const int lanes = fields[0].lanes;
  if (count == 1) return fields;
  for (int f = 0; f < count; ++f) {
    const std::vector<int> records = RecordsByLane(lanes, count, f);
    fields[f] = Mix(out, fields[f], fields[f], [&](int i) { return records[i]; });
  }
  std::vector<Value> pieces(count);
  for (int p = 0; p < count; ++p)
    pieces[p] = Blend(out, fields, [&](int i) { return (p * lanes + i) % count; });
  return pieces;
}

}  // namespace

Value PickField(LlvmWriter& out, std::vector<Value> pieces, int field) {
  const int lanes = pieces[0].lanes;
  for (; pieces.size() % 2 == 0; pieces.resize(pieces.size() / 2), field /= 2) {
    for (size_t p = 0; p < pieces.size(); p += 2) {
      pieces[p / 2] = Mix(out, pieces[p], pieces[p + 1], [&](int i) { return 2 * i + field % 2; });
    }
  }
  const int count = static_cast<int>(pieces.size());
  if (count == 1) return pieces[0];
  const std::vector<int> records = RecordsByLane(lanes, count, field);
  const Value mixed =
      Blend(out, pieces, [&](int i) { return (records[i] * count + field) / lanes; });
  return Mix(out, mixed, mixed, [&](int i) { return (i * count + field) % lanes; });
}

std::vector<Value> Interleave(LlvmWriter& out, const std::vector<Value>& fields) {
  if (fields.size() % 2 == 1) return InterleaveOdd(out, fields);
  std::array<std::vector<Value>, 2> halves;
  for (size_t f = 0; f < fields.size(); ++f) halves[f % 2].push_back(fields[f]);
  for (std::vector<Value>& half : halves) half = Interleave(out, half);
  const int lanes = fields[0].lanes;
  std::vector<Value> pieces(fields.size());
  for (size_t p = 0; p < pieces.size(); ++p) {
    pieces[p] = Mix(out, halves[0][p / 2], halves[1][p / 2],
                    [&](int i) { return i % 2 * lanes + (p % 2 * lanes + i) / 2; });
  }
  return pieces;
}

int ShufflesPerField(int fields) {
  const int halvings = std::countr_zero(static_cast<unsigned>(fields));
  const int odd = fields >> halvings;
  return halvings + (odd == 1 ? 0 : odd);
}

// Large squares swap their off-diagonal blocks. Those of 16 bytes then zip their rows, since every
// processor zips within so many bytes in one instruction.
void Transpose(LlvmWriter& out, std::vector<Value>& rows) {
  const int size = static_cast<int>(rows.size());
  const int side = std::clamp(16 / std::max(rows[0].type.bytes(), 1), 1, size);
  for (int block = size / 2; block >= side; block /= 2) {
    for (int row = 0; row < size; ++row) {
      if ((row & block) != 0) continue;
      const Value upper = rows[row];
      const Value lower = rows[row + block];
      rows[row] =
          Mix(out, upper, lower, [&](int i) { return (i & block) != 0 ? size + i - block : i; });
      rows[row + block] =
          Mix(out, upper, lower, [&](int i) { return (i & block) != 0 ? size + i : i + block; });
    }
  }
  for (int zipped = 1; zipped < side; zipped *= 2) {
    const std::vector<Value> before = rows;
    for (int row = 0; row < size; ++row) {
      const int upper = row - row % side + row % side / 2;
      rows[row] = Mix(out, before[upper], before[upper + side / 2], [&](int i) {
        return i % 2 * size + i - i % side + (row % 2 * side + i % side) / 2;
      });
    }
  }
}

}  // namespace cinn::backend::cpu
