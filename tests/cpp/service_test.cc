// What a service needs: saved files, interrupts, its allowance, and threads that do all at once.
#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "cinn/cinn.h"
#include "cinn/common/checksum.h"
#include "cinn/common/files.h"
#include "cinn/common/interrupt.h"
#include "cinn/common/shared_text.h"
#include "cinn/graph/binary_form.h"
#include "cinn/runtime/allowance.h"
#include "expect_error.h"
#include "on_threads.h"
#include "temporary_folder.h"

namespace cinn {
namespace {

using frontend::NetBuilder;
using frontend::Program;
using testing::TemporaryFolder;

constexpr int64_t kDepth = 40;
constexpr int64_t kColumns = 50;

/// Multiplies rows of ones by weights whose column j is all j * factor.
Executable Product(int factor) {
  std::vector<float> weights(kDepth * kColumns);
  for (size_t i = 0; i < weights.size(); ++i)
    weights[i] = static_cast<float>(i % kColumns * factor);
  NetBuilder b;
  const frontend::Variable y = b.Matmul(b.CreateInput(Float(32), {Dim::Symbol("n"), kDepth}, "x"),
                                        b.Constant(Tensor::From({kDepth, kColumns}, weights)));
  return Compile(b.Build(), {y});
}

void ExpectProduct(const Executable& executable, int factor, int64_t rows) {
  const Tensor y = executable({Tensor::From({rows, kDepth}, std::vector(rows * kDepth, 1.F))})[0];
  for (int64_t i = 0; i < rows * kColumns; ++i)
    ASSERT_EQ(y.values<float>()[i], i % kColumns * factor * kDepth);
}

TEST(Checksum, GivesThePublishedValuesInAnyPieces) {
  EXPECT_EQ(Crc32("123456789"), 0xcbf43926);
  const std::string_view text = "The quick brown fox jumps over the lazy dog";
  for (size_t cut = 0; cut <= text.size(); ++cut)
    EXPECT_EQ(Crc32(text.substr(cut), Crc32(text.substr(0, cut))), 0x414fa339);
}

TEST(BinaryForm, KeepsEveryKindOfAttribute) {
  const Program program = Program::Parse(R"(
      x = input() : float32[2*n*m + 1, max(floordiv(n, 2) - mod(n, m), min(m, 3))]
      y = scale(x) {scale=-inf, bias=18446744073709551615, bias_after_scale=false}
      close = isclose(x, y) {rtol=1e-300}
      big = fill_constant() {shape=[m*n], value=true, dtype=bool}
      halves = assign_value() {values=float16[2](-0.0, nan)}
      a, "b c" = split(halves) {num_or_sections=[1, -1], axis=-1}
      p = call_packed(big) {function="f", results=[bfloat16[m]]})");
  frontend::Encoder encoder;
  encoder.Write(program);
  frontend::Decoder decoder(encoder.bytes, encoder.tensors, graph::kFormatVersion,
                            {frontend::FindSpelling});
  EXPECT_EQ(decoder.Next<Program>().str(), program.str());
  decoder.ExpectEnd();
}

TEST(Saving, AFileGivesTheProgramBack) {
  const TemporaryFolder folder;
  Product(3).Save(folder.path() / "f.cinn");
  ExpectProduct(Load(folder.path() / "f.cinn"), 3, 7);
  testing::ExpectError(ErrorKind::kFile, "No such file", [&] { Load(folder.path() / "g.cinn"); });
}

TEST(Saving, AWriterThatThrowsLeavesOnlyTheEarlierFile) {
  const TemporaryFolder folder;
  folder.Write("f", "earlier");
  testing::ExpectError(ErrorKind::kValue, "halfway", [&] {
    WriteAtomically(folder.path() / "f", [](const OpenFile& file) {
      file.Write("later");
      throw ValueError("halfway");
    });
  });
  EXPECT_EQ(testing::ContentOf(folder.path() / "f"), "earlier");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 1);
}

TEST(Threads, CompileSaveLoadAndCallAtOnce) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "shared.cinn";
  const Executable shared = Product(1);
  const int threads = runtime::NumThreads();
  testing::OnThreads(8, [&](int thread) {
    for (int round = 0; round < 4; ++round) {
      runtime::SetNumThreads(1 + (thread + round) % 8);
      ExpectProduct(Product(thread % 3), thread % 3, 300);
      shared.Save(path);
      ExpectProduct(Load(path), 1, 300 + thread);
    }
  });
  runtime::SetNumThreads(threads);
}

TEST(Interruptible, WhatItsCheckThrowsEndsACompile) {
  {
    const Interruptible stopped([] { throw ValueError("stopped"); });
    std::this_thread::sleep_for(std::chrono::milliseconds(60));  // Until a check is due.
    testing::ExpectError(ErrorKind::kValue, "stopped", [] { Product(2); });
  }
  ExpectProduct(Product(2), 2, 1);
}

TEST(GroupLimits, AreTheTightestUpTheHierarchy) {
  const TemporaryFolder root;
  EXPECT_FALSE(runtime::GroupLimits::Read(root.path()).cores);
  root.Write("proc/self/cgroup", "0::/pods/one:two/app\n");
  root.Write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  root.Write("sys/fs/cgroup/pods/memory.max", "max\n");
  root.Write("sys/fs/cgroup/pods/one:two/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/pods/one:two/app/cpu.max", "800000 100000\n");
  root.Write("sys/fs/cgroup/pods/one:two/app/memory.max", "4096\n");
  root.Write("sys/fs/cgroup/other/cpu.max", "1000 100000\n");
  const auto [cores, bytes] = runtime::GroupLimits::Read(root.path());
  EXPECT_EQ(cores, 3);
  EXPECT_EQ(bytes, 4096);
}

TEST(GroupLimits, AreThoseOfTheMountInAContainerOfVersionOne) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup", "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n1:pids:/\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n");
  EXPECT_FALSE(runtime::GroupLimits::Read(root.path()).cores);
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(runtime::GroupLimits::Read(root.path()).cores, 1);
  EXPECT_EQ(runtime::GroupLimits::Read(root.path()).bytes, 8192);
}

TEST(SharedText, IsHeldOnceWhileThreadsMakeAndDropIt) {
  testing::OnThreads(4, [](int) {
    for (int i = 0; i < 2000; ++i) {
      const std::string text = Str("the source of kernel ", i % 3);
      const SharedText first(text);
      const SharedText second(text);
      EXPECT_EQ(first.str(), text);
      EXPECT_EQ(&first.str(), &second.str());
    }
  });
}

}  // namespace
}  // namespace cinn
