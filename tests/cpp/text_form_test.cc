// The text form of programs.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "cinn/frontend/net_builder.h"
#include "expect_error.h"

namespace cinn::frontend {
namespace {

/// Has an attribute of every type.
constexpr std::string_view kSample = R"text(x = input() : float32[2*n + 1, "odd size", 4]
"a*/\"b\\\x0a" = input() : int64[floordiv(n, 2) - mod(n, 2) + min(m, 3)]
input = scale(x) {scale=-inf, bias=nan, bias_after_scale=false} : float32[2*n + 1, "odd size", 4]
"0", "größe" = split(input) {num_or_sections=[1, -1], axis=-1} : float32[2*n + 1, "odd size", 1], float32[2*n + 1, "odd size", 3]
close = isclose(x, "0") {rtol=1e-300} : bool[2*n + 1, "odd size", 4]
big = fill_constant() {shape=[m*n], value=18446744073709551615, dtype=uint64} : uint64[m*n]
halves = assign_value() {values=float16[2, 2](-0.0, 0.333251953125, inf, nan)} : float16[2, 2]
none = assign_value() {values=bool[0]()} : bool[0]
p, q = call_packed(big) {function="my # f", results=[int8[], bfloat16[m]]} : int8[], bfloat16[m]
 = call_packed(p) {function="log"}
)text";

TEST(TextForm, ReadsBack) { EXPECT_EQ(Program::Parse(kSample).str(), kSample); }

TEST(TextForm, ShowsWhatWasBuilt) {
  ResetNameId();
  NetBuilder b;
  b.ReduceSum(b.Scale(b.CreateInput(Float(64), {Dim::Symbol("n"), 3}, "a.b"), 0.1, -0.0), {1});
  EXPECT_EQ(b.Build().str(), R"("a.b" = input() : float64[n, 3]
var_0 = scale("a.b") {scale=0.1, bias=-0.0} : float64[n, 3]
var_1 = reduce_sum(var_0) {dim=[1], at_least_1d=true} : float64[n]
)");
}

TEST(TextForm, ValuesKeepTheirBits) {
  for (const Type type : common::AllDtypes()) {
    std::mt19937_64 random(type.bits());
    std::vector<Scalar> values(200);
    for (Scalar& value : values) value = Scalar::FromBits(random() >> (64 - type.bits()), type);
    NetBuilder b;
    b.Constant(Tensor::FromScalars(type, {200}, values));
    const Tensor read = (*Program::Parse(b.Build().str())[0])[attr::kValues];
    for (int i = 0; i < 200; ++i) {
      if (std::isnan(values[i].as<double>())) continue;
      ASSERT_EQ(read.At(i).ToBits(type), values[i].ToBits(type)) << values[i].str();
    }
  }
}

TEST(TextForm, TypesCommentsAndSpacesAreOptional) {
  EXPECT_EQ(Program::Parse("# a note\nx=input():int8[(n+1)*2]  y=abs(x) # another").str(),
            "x = input() : int8[2*n + 2]\ny = abs(x) : int8[2*n + 2]\n");
}

TEST(TextForm, ErrorsNameTheLine) {
  const auto refuses = [](std::string_view line, std::string_view message) {
    testing::ExpectError(ErrorKind::kValue, Str("line 2 of the program: ", message), [&] {
      Program::Parse(Str("x = input() : float32[2]\n", line, "\n\nlast = exp(x)"));
    });
  };
  refuses("y = exp(z)", "\"z\" is not defined");
  refuses("y = nothing(x)", "unknown op \"nothing\"");
  refuses("x = exp(x)", "exp: the program already has");
  refuses("y, z = exp(x)", "exp: expected 1 names, got 2");
  refuses("y = reshape(x) {shape=[3]}", "reshape: expected a shape of 2");
  refuses("y = exp(x) : float32[3]", "exp gives float32[2], but the text says float32[3]");
  refuses("y = concat(x) {axis=1.5}", "expected an integer, got 1.5");
  refuses("y = concat(x) {axes=[0]}", "concat: expected one of the attributes [axis]");
  refuses("y = assign_value() {values=int8[2](1)}", "int8[2] needs 2 values");
  refuses("\"y = exp(x)", "expected a closing quote");
  refuses("y exp(x)", "expected '=', got \"exp(x)\"");
}

TEST(TextForm, AnExcerptEndsOnAWholeCharacter) {
  const std::string start = Str("!", std::string(38, 'a'), "é");
  testing::ExpectError(ErrorKind::kValue, Quote(start), [&] { Program::Parse(start + "more"); });
}

TEST(TextForm, DamagedTextParsesOrThrows) {
  int refused = 0;
  for (size_t position = 0; position < kSample.size(); ++position) {
    const std::string_view before = kSample.substr(0, position);
    const std::string_view after = kSample.substr(position + 1);
    for (const std::string& text : {Str(before), Str(before, after), Str(before, "-9", after)}) {
      std::string shown;
      try {
        shown = Program::Parse(text).str();
      } catch (const Error&) {
        ++refused;
      }
      ASSERT_EQ(Program::Parse(shown).str(), shown);
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace cinn::frontend
