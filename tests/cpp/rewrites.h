// Checks a pass as text in and text out.
#pragma once

#include <gtest/gtest.h>

#include "cinn/frontend/passes/passes.h"
#include "cinn/pass/passes.h"

namespace cinn::pass {

using namespace frontend;

using Pass = Program (*)(const Program&, const IdSet&);

inline constexpr std::string_view kInputs = R"(
  x = input() : float32[2, 3, 4]
  row = input() : float32[4]
  one = input() : float32[1]
  square = input() : float32[n, n]
  h = input() : float16[2, 3, 4]
  brain = input() : bfloat16[2, 3, 4]
  c = input() : float32[3]
)";

inline Program Parse(std::string_view body) { return Program::Parse(Str(kInputs, body)); }

/// The instructions, with generated ids renamed t0, t1, ... in order of appearance.
inline std::string Listing(const Program& program) {
  const Program copy = Program::Parse(program.str());
  std::string text;
  int generated = 0;
  for (const graph::Instruction& op : copy.instructions()) {
    for (const graph::Variable& output : op->outputs) {
      if (output.id().starts_with("var_")) output->id = Str("t", generated++);
    }
    text += Str(*op, "\n");
  }
  return text;
}

inline void Rewrites(Pass pass, std::string_view before, std::string_view after,
                     const IdSet& fetched = {}) {
  const Program program = Parse(before);
  EXPECT_EQ(Listing(pass(program, fetched)), Listing(Parse(after))) << before;
  EXPECT_EQ(program.str(), Parse(before).str()) << "the pass changed its argument";
}

inline void Keeps(Pass pass, std::string_view body, const IdSet& fetched = {}) {
  Rewrites(pass, body, body, fetched);
}

}  // namespace cinn::pass
