#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  setenv("CINN_CACHE_DIR", "", 1);  // Leaves the user's disk cache alone.
  return RUN_ALL_TESTS();
}
