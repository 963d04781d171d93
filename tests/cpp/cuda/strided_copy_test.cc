// Copies of strided device arrays, against plain loops over their bytes.
#include "cinn/backend/cuda/emit/strided_copy.h"

#include "gpu.h"

namespace cinn::testing {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr int64_t kMemoryBytes = 8192;

struct Layout {
  Type type;
  std::vector<int64_t> shape;
  std::vector<int64_t> byte_strides;
  int64_t start;

  backend::cuda::StridedArray In(const Tensor& memory) const {
    return {type, shape, byte_strides, static_cast<char*>(memory.data()) + start, 0};
  }

  /// Of each byte, in row-major order.
  std::vector<int64_t> Offsets() const {
    std::vector<int64_t> offsets = {start};
    const auto add_axis = [&](int64_t extent, int64_t stride) {
      for (const int64_t outer : std::exchange(offsets, {})) {
        for (int64_t i = 0; i < extent; ++i) offsets.push_back(outer + i * stride);
      }
    };
    for (size_t d = 0; d < shape.size(); ++d) add_axis(shape[d], byte_strides[d]);
    add_axis(type.bytes(), 1);
    return offsets;
  }
};

std::vector<Layout> Layouts() {
  return {
      {Float(32), {30, 20}, {4, 120}, 0},                      // Transposed.
      {Float(64), {5, 3}, {-48, -16}, 800},                    // Reversed.
      {Float(16), {4, 1, 3}, {12, 999, 4}, 2},                 // One axis in effect.
      {Float(32), {6, 4}, {40, 4}, 8},                         // Contiguous rows.
      {Float(32), {7}, {9}, 1},                                // Misaligned elements.
      {UInt(8), {2, 2, 2, 2, 2, 2}, {1, 2, 4, 8, 16, 32}, 3},  // Many axes.
      {Int(64), {3, 2}, {16, 8}, 4},                           // Contiguous.
      {Float(32), {}, {}, 12},
      {Float(32), {3, 0}, {4, 100}, 0},
  };
}

Bytes Noise(int64_t size, int seed) {
  Bytes bytes(size);
  for (int64_t i = 0; i < size; ++i) bytes[i] = (i * 37 + seed) % 251;
  return bytes;
}

Bytes BytesOf(const Tensor& tensor) {
  Bytes bytes(tensor.bytes());
  Tensor(UInt(8), {tensor.bytes()}, bytes.data()).CopyFrom(tensor);
  return bytes;
}

TEST(StridedCopy, Gathers) {
  const Bytes bytes = Noise(kMemoryBytes, 0);
  const Tensor memory = Tensor::From({kMemoryBytes}, bytes).To(0);
  std::vector<Layout> layouts = Layouts();
  layouts.push_back({Float(32), {3, 5}, {0, 4}, 0});
  layouts.push_back({Float(32), {3, 5}, {0, 0}, 4});
  const OwnStream stream;
  for (const Layout& layout : layouts) {
    Bytes expected;
    for (const int64_t offset : layout.Offsets()) expected.push_back(bytes.at(offset));
    const Tensor dense = DenseCopy(layout.In(memory), stream);
    EXPECT_EQ(dense.shape(), layout.shape);
    EXPECT_EQ(BytesOf(dense), expected) << dense.str();
  }
}

TEST(StridedCopy, ScattersAndTouchesNothingElse) {
  for (const Layout& layout : Layouts()) {
    Bytes expected = Noise(kMemoryBytes, 0);
    const Tensor memory = Tensor::From({kMemoryBytes}, expected).To(0);
    const std::vector<int64_t> offsets = layout.Offsets();
    Bytes values = Noise(std::ssize(offsets), 100);
    for (size_t i = 0; i < offsets.size(); ++i) expected.at(offsets[i]) = values[i];
    const Tensor dense = Tensor(layout.type, layout.shape, values.data()).To(0);
    CopyToStrided(dense, layout.In(memory));
    EXPECT_EQ(BytesOf(memory), expected) << dense.str();
  }
}

TEST(StridedCopy, RefusesWhatDoesNotMatch) {
  const Tensor memory = OnGpu(Ramp(8));
  ExpectError(ErrorKind::kValue, "expected float32[3] on device 0, got float32[8]",
              [&] { CopyToStrided(memory, Layout{Float(32), {3}, {8}, 0}.In(memory)); });
  ExpectError(ErrorKind::kValue, "expected 2 strides, got 1",
              [&] { DenseCopy(Layout{Float(32), {2, 2}, {8}, 0}.In(memory)); });
}

}  // namespace
}  // namespace cinn::testing
