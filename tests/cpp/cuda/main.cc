// Runs the tests on the emulator, and fails each one in which that saw a fault.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "../../emulator/controls.h"

namespace {

using TakeFaults = decltype(&emulator_take_faults);

class FaultCheck : public testing::EmptyTestEventListener {
 public:
  explicit FaultCheck(TakeFaults take_faults) : take_faults_(take_faults) {}
  void OnTestEnd(const testing::TestInfo&) override { EXPECT_STREQ(take_faults_(), ""); }

 private:
  TakeFaults take_faults_;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  setenv("CINN_CACHE_DIR", "", 1);  // Leaves the user's disk cache alone.
  void* take_faults = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "emulator_take_faults");
  if (take_faults == nullptr) {
    std::fputs("put the build folder of tests/emulator on LD_LIBRARY_PATH\n", stderr);
    return 1;
  }
  testing::UnitTest::GetInstance()->listeners().Append(
      new FaultCheck(reinterpret_cast<TakeFaults>(take_faults)));
  return RUN_ALL_TESTS();
}
