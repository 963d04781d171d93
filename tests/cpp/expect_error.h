// Checking the kind and the wording of an error.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "cinn/common/error.h"

namespace cinn::testing {

/// Fails the test unless `action` throws an Error of `kind` whose message holds `words`.
inline void ExpectError(ErrorKind kind, std::string_view words,
                        const std::function<void()>& action) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown; wanted: " << words;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    EXPECT_TRUE(error.kind() == kind) << "the wrong kind of error: " << message;
    EXPECT_NE(message.find(words), std::string_view::npos) << message << "\nlacks: " << words;
  }
}

}  // namespace cinn::testing
