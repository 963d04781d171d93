// The thread pool, memory, PackedFunc and the checks that a Plan makes.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <random>
#include <thread>

#include "cinn/backend/slots.h"
#include "cinn/ir/build.h"
#include "cinn/runtime/buffer_pool.h"
#include "cinn/runtime/plan.h"
#include "cinn/runtime/thread_pool.h"
#include "expect_error.h"
#include "on_threads.h"

namespace cinn::runtime {
namespace {

using testing::ExpectError;
using testing::OnThreads;

/// Whether a job visits each task once, and never runs two ranges under one thread number at once.
bool JobIsSound(int64_t tasks, int threads) {
  std::vector<int> visits(tasks);
  std::vector<std::atomic<bool>> in_use(threads);
  std::atomic<bool> clashed = false;
  ParallelFor(tasks, threads, [&](int64_t begin, int64_t end, int thread) {
    if (in_use.at(thread).exchange(true)) clashed = true;
    for (int64_t task = begin; task < end; ++task) ++visits.at(task);
    in_use[thread] = false;
  });
  return !clashed && std::ranges::count(visits, 1) == tasks;
}

TEST(ThreadPool, CoversEveryTaskOnce) {
  for (const int threads : {1, 2, 3, 33, 2}) {
    for (int64_t tasks = 0; tasks < 3000; tasks += 1 + tasks / 8) {
      ASSERT_TRUE(JobIsSound(tasks, threads)) << tasks << " tasks, " << threads << " threads";
    }
  }
}

TEST(ThreadPool, EveryWorkerThatAJobAsksForTakesPart) {
  // No task ends until all have begun. The workers that the small jobs leave out fall asleep.
  for (const int threads : {12, 2, 12, 3, 12}) {
    std::latch all_begun(threads);
    std::vector<int> tasks_done(threads);
    ParallelFor(threads, threads, [&](int64_t begin, int64_t end, int thread) {
      tasks_done[thread] += static_cast<int>(end - begin);
      all_begun.arrive_and_wait();
    });
    EXPECT_EQ(tasks_done, std::vector(threads, 1));
  }
}

TEST(ThreadPool, ServesManyCallersAndNestedJobs) {
  OnThreads(6, [](int caller) {
    for (int round = 0; round < 300; ++round) EXPECT_TRUE(JobIsSound(round, 2 + caller));
  });
  ParallelFor(8, 4, [](int64_t, int64_t, int) { EXPECT_TRUE(JobIsSound(100, 4)); });
}

TEST(ThreadPool, RefusesABadCount) {
  const int before = NumThreads();
  ExpectError(ErrorKind::kValue, "threads, got 0", [] { SetNumThreads(0); });
  ExpectError(ErrorKind::kValue, "got 1025", [] { SetNumThreads(kMaxThreads + 1); });
  EXPECT_EQ(NumThreads(), before);
}

TEST(Fork, TheChildInheritsNoHeldLockAndNoBusyPool) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's allocator does not hold its own locks across fork";
#endif
  const auto use_everything = [] {
    return JobIsSound(500, 3) && Allocate(4096) != nullptr && (ir::Expr(1) + 2).depth() == 1 &&
           !Registry::Get("absent");
  };
  ASSERT_TRUE(use_everything());
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(use_everything());
  });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(120);  // So that a deadlock fails the test rather than hanging it.
      _exit(use_everything() ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
  }
}

TEST(BufferPool, BlocksAreAlignedDistinctAndReused) {
  for (const int64_t bytes : {0, 1, 65, 100'000, 5 << 20}) {
    std::shared_ptr<void> first = Allocate(bytes);
    const std::shared_ptr<void> second = Allocate(bytes);
    const auto address = reinterpret_cast<intptr_t>(first.get());
    EXPECT_EQ(address % kBufferAlignment, 0);
    EXPECT_GE(std::abs(address - reinterpret_cast<intptr_t>(second.get())), bytes);
    std::fill_n(static_cast<char*>(first.get()), bytes, 1);
    first.reset();
    EXPECT_EQ(reinterpret_cast<intptr_t>(Allocate(bytes).get()), address);
  }
  ExpectError(ErrorKind::kMemory, "cannot allocate -1 bytes", [] { Allocate(-1); });
}

TEST(BufferPool, ThreadsNeverShareABlock) {
  OnThreads(4, [](int thread) {
    for (int round = 0; round < 2000; ++round) {
      const Tensor tensor(Int(32), {100});
      std::ranges::fill(tensor.values<int>(), thread);
      std::this_thread::yield();
      ASSERT_EQ(std::ranges::count(tensor.values<int>(), thread), 100);
    }
  });
}

TEST(Tensor, ChecksItsArguments) {
  const Tensor tensor = Tensor::From<int16_t>({2}, {-5, 6});
  EXPECT_EQ(tensor.At(0).as<int>(), -5);
  EXPECT_EQ(Tensor(Float(32), {int64_t{1} << 62, 0}).size(), 0);
  ExpectError(ErrorKind::kIndex, "outside int16[2]", [&] { tensor.At(2); });
  ExpectError(ErrorKind::kType, "float32, got int16", [&] { tensor.values<float>(); });
  ExpectError(ErrorKind::kValue, "needs 3 values, got 1", [] { Tensor::From<int>({3}, {1}); });
  ExpectError(ErrorKind::kValue, "0 or more", [] { return Tensor(Int(8), {0, -1}); });
  ExpectError(ErrorKind::kValue, "overflows", [] { return Tensor(Int(64), {int64_t{1} << 61}); });
}

using backend::Layout;
using backend::Lifetime;

TEST(LayOut, LiveBuffersNeverOverlap) {
  const Dim n = Dim::Symbol("n");
  const Dim m = Dim::Symbol("m");
  const Shape sizes = {0, 1, 100, 4096, n, n * 4, n * m * 2, m * 8 + 3};
  const std::vector<ir::Expr> symbols = {n.expr(), m.expr()};
  for (int seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    std::vector<Lifetime> buffers;
    for (int i = 0; i < 12; ++i) {
      const int first = below(10);
      buffers.push_back({sizes[below(8)], first, first + below(4)});
    }
    const Layout layout = LayOut(buffers);
    const std::vector<int64_t> values = {below(200), below(200)};
    const auto value = [&](const Dim& dim) { return Evaluate(dim, symbols, values); };
    const auto end = [&](size_t i) { return value(layout.offsets[i] + buffers[i].bytes); };
    for (size_t i = 0; i < buffers.size(); ++i) {
      ASSERT_EQ(value(layout.offsets[i]) % kBufferAlignment, 0);
      ASSERT_LE(end(i), value(layout.bytes));
      for (size_t j = 0; j < i; ++j) {
        if (buffers[i].last < buffers[j].first || buffers[j].last < buffers[i].first) continue;
        ASSERT_TRUE(end(i) <= value(layout.offsets[j]) || end(j) <= value(layout.offsets[i]));
      }
    }
  }
}

TEST(LayOut, AChainNeedsTwoSlots) {
  std::vector<Lifetime> chain(50);
  for (int step = 0; step < 50; ++step) chain[step] = {1024, step, step + 1};
  EXPECT_EQ(LayOut(chain).bytes, 2048);
}

TEST(PackedFunc, CarriesEveryKindOfValue) {
  const PackedFunc echo([](PackedFunc::Args args) { return args[0]; });
  const Tensor tensor = Tensor::From<float>({1}, {2});
  EXPECT_TRUE(echo(true).is<bool>());
  EXPECT_EQ(echo(int64_t{1} << 40).as<int64_t>(), int64_t{1} << 40);
  EXPECT_EQ(echo(0.1).as<double>(), 0.1);
  EXPECT_EQ(echo("text").as<std::string>(), "text");
  EXPECT_EQ(echo(ir::Expr(4)).as<ir::Expr>(), ir::Expr(4));
  EXPECT_EQ(echo(tensor).as<Tensor>().data(), tensor.data());
  EXPECT_EQ(echo(CINNValue::List{1, "two"}).as<CINNValue::List>().size(), 2U);
}

TEST(PackedFunc, TypedFunctionsCheckTheirArguments) {
  const PackedFunc scale = PackedFunc::Typed([](int count, double unit) { return count * unit; });
  EXPECT_EQ(scale(3, 0.5).as<double>(), 1.5);
  EXPECT_EQ(scale(3, 2).as<float>(), 6);
  EXPECT_FALSE(PackedFunc::Typed([](const std::string&) {})("x").defined());
  ExpectError(ErrorKind::kType, "expected 2 arguments, got 1", [&] { scale(3); });
  ExpectError(ErrorKind::kType, "expected an int, got a float", [&] { scale(0.5, 3); });
  ExpectError(ErrorKind::kValue, "fits int32", [&] { scale(int64_t{1} << 31, 1); });
  ExpectError(ErrorKind::kValue, "no body", [] { PackedFunc()(); });
}

TEST(Registry, ReplacesOnlyWhenAsked) {
  const PackedFunc one = PackedFunc::Typed([] { return 1; });
  const PackedFunc two = PackedFunc::Typed([] { return 2; });
  Registry::Register("number", one);
  ExpectError(ErrorKind::kValue, "already registered", [&] { Registry::Register("number", two); });
  EXPECT_EQ(Registry::Get("number"), one);
  Registry::Register("number", two, /*override=*/true);
  EXPECT_EQ(Registry::Get("number"), two);
  EXPECT_EQ(std::ranges::count(Registry::ListNames(), "number"), 1);
  EXPECT_TRUE(Registry::Remove("number"));
  EXPECT_FALSE(Registry::Remove("number"));
}

TEST(Registry, AFunctionMayUseItWhileBeingFreed) {
  int freed = 0;
  const auto make = [&] {
    const std::shared_ptr<void> state(nullptr, [&](void*) { freed += Registry::Get("x") ? 0 : 1; });
    return PackedFunc::Typed([state] {});
  };
  Registry::Register("stateful", make());
  Registry::Register("stateful", make(), /*override=*/true);
  Registry::Remove("stateful");
  EXPECT_EQ(freed, 2);
}

TEST(Registry, ThreadsRegisterCallAndRemoveAtOnce) {
  OnThreads(4, [](int thread) {
    const std::string name = Str("own_", thread);
    for (int round = 0; round < 1000; ++round) {
      const PackedFunc function = PackedFunc::Typed([=] { return round; });
      Registry::Register(name, function);
      Registry::Register("shared", function, /*override=*/true);
      ASSERT_EQ(Registry::Get(name), function);
      ASSERT_LT(Registry::Get("shared").value_or(PackedFunc())().as<int>(), 1000);
      ASSERT_TRUE(Registry::Remove(name));
    }
  });
  EXPECT_TRUE(Registry::Remove("shared"));
}

/// y[i] = x[n - 1 - i] + z[i], written as generated code would be.
void AddReversed(void* const* buffers, const int64_t* symbols, void* /*scratch*/,
                 CallContext* /*context*/, int64_t begin, int64_t end) {
  const auto buffer = [&](int i) { return static_cast<int*>(buffers[i]); };
  for (int64_t i = begin; i < end; ++i) buffer(2)[i] = buffer(0)[symbols[0] - 1 - i] + buffer(1)[i];
}

Plan AddReversedPlan() {
  const Dim n = Dim::Symbol("n");
  return {.buffers = {{"x", Int(32), {n}}, {"z", Int(32), {n}}, {"y", Int(32), {n}}},
          .input_count = 2,
          .output_count = 1,
          .symbols = {n.expr()},
          .requirements = {{n - 2, "expected two elements"}},
          .steps = {Plan::Launch{AddReversed, {0, 1, 2}, n, 0, n}}};
}

Tensor Vector(const std::vector<int>& values) { return Tensor::From({std::ssize(values)}, values); }

std::vector<int> ValuesOf(const Tensor& tensor) {
  return {tensor.values<int>().begin(), tensor.values<int>().end()};
}

TEST(Plan, ChecksItsArgumentsBeforeItWrites) {
  const Plan plan = AddReversedPlan();
  const auto refuses = [&](ErrorKind kind, std::string_view words, const std::vector<Tensor>& in,
                           const std::vector<Tensor>& out) {
    ExpectError(kind, words, [&] { runtime::Run(plan, in, out); });
  };
  const Tensor x = Vector({1, 2, 4});
  const Tensor pair = Vector({8, 9});
  refuses(ErrorKind::kValue, "expected 2 inputs [x, z], got 1", {x}, {});
  refuses(ErrorKind::kValue, "must be int32[n], got int32[2], where n = 3", {x, pair}, {});
  refuses(ErrorKind::kValue, "got int32[3, 1]", {Tensor(Int(32), {3, 1}), x}, {});
  refuses(ErrorKind::kType, "got float32[3]", {x, Tensor(Float(32), {3})}, {});
  refuses(ErrorKind::kValue, "two elements, where n = 1", {Vector({1}), Vector({1})}, {});
  refuses(ErrorKind::kValue, "expected 1 arrays, got 2", {x, x}, {x, x});
  refuses(ErrorKind::kValue, "out for \"y\" must be int32[n]", {x, x}, {pair});
  EXPECT_EQ(ValuesOf(pair), std::vector({8, 9}));
}

TEST(Plan, ADestinationMayBeAnInputOrUnaligned) {
  const Plan plan = AddReversedPlan();
  const Tensor x = Vector({1, 2, 4});
  const Tensor wider = Vector({7, 0, 0, 0, 7});
  runtime::Run(plan, std::vector{x, x}, std::vector{Tensor(Int(32), {3}, &wider.values<int>()[1])});
  EXPECT_EQ(ValuesOf(wider), std::vector({7, 5, 4, 5, 7}));
  EXPECT_EQ(runtime::Run(plan, std::vector{x, x}, std::vector{x})[0].data(), x.data());
  EXPECT_EQ(ValuesOf(x), std::vector({5, 4, 5}));
}

TEST(Plan, ChecksWhatAPackedCallReturns) {
  const auto run_returning = [](const CINNValue& result) {
    Plan plan = AddReversedPlan();
    plan.steps = {Plan::PackedCall{"f", PackedFunc([=](auto) { return result; }), {0}, {2}}};
    return runtime::Run(plan, std::vector(2, Vector({1, 2})))[0];
  };
  EXPECT_EQ(ValuesOf(run_returning(Vector({3, 4}))), std::vector({3, 4}));
  ExpectError(ErrorKind::kValue, "\"f\": expected 1 results, got 0", [&] { run_returning({}); });
  ExpectError(ErrorKind::kValue, "got int32[1]", [&] { run_returning(Vector({3})); });
  ExpectError(ErrorKind::kType, "expected a tensor, got a float", [&] { run_returning(0.5); });
  ExpectError(ErrorKind::kValue, "got int32[]", [&] { run_returning(3); });
}

}  // namespace
}  // namespace cinn::runtime
