#include "checked_program.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace cinn::testing {
namespace {

using frontend::Variable;

double Plus(double a, double b) { return a + b; }
double Greater(double a, double b) { return std::max(a, b); }

}  // namespace

double Value::At(const Ints& index) const {
  const size_t skipped = index.size() - shape.size();
  int64_t offset = 0;
  for (size_t d = 0; d < shape.size(); ++d) {
    offset = offset * shape[d] + (shape[d] == 1 ? 0 : index[skipped + d]);
  }
  return elements.at(offset);
}

Value CheckedProgram::Record(Variable variable,
                             const std::function<double(const Ints&)>& element_at) {
  Value value{std::move(variable), {}, {}};
  const auto evaluate = [&](const Dim& dim) { return Evaluate(dim, symbols_, symbol_values_); };
  for (const Dim& extent : value.variable.shape()) value.shape.push_back(evaluate(extent));
  Ints index(value.shape.size());
  for (int64_t left = evaluate(ElementCount(value.variable.shape())); left > 0; --left) {
    value.elements.push_back(element_at(index));
    for (size_t d = index.size(); d-- > 0;) {
      if (++index[d] < value.shape[d]) break;
      index[d] = 0;
    }
  }
  return values_.emplace_back(value);
}

Value CheckedProgram::Pointwise(Variable variable, const Value& x, const Value& y,
                                double (*function)(double, double)) {
  return Record(std::move(variable), [&](const Ints& i) { return function(x.At(i), y.At(i)); });
}

Value CheckedProgram::Fold(Variable variable, const Value& x, int axis, bool keep_dim,
                           double (*function)(double, double)) {
  return Record(std::move(variable), [&](Ints i) {
    if (i.size() < x.shape.size() && !keep_dim) i.insert(i.begin() + axis, 0);
    double total = x.At(i);
    while (++i[axis] < x.shape[axis]) total = function(total, x.At(i));
    return total;
  });
}

Dim CheckedProgram::Symbol(int64_t value) {
  Dim symbol = Dim::Symbol(Str("s", symbols_.size()));
  symbols_.push_back(symbol.expr());
  symbol_values_.push_back(value);
  return symbol;
}

Value CheckedProgram::Input(const Shape& shape, Type type) {
  Value input = Record(builder_.CreateInput(type, shape),
                       [&](const Ints&) { return static_cast<double>(random_() % 9) - 4; });
  const std::vector<Scalar> elements(input.elements.begin(), input.elements.end());
  feeds_.push_back(Tensor::FromScalars(type, input.shape, elements));
  return input;
}

Value CheckedProgram::Fill(const Shape& shape, double value) {
  return Record(builder_.FillConstant(shape, value, "", "float32"),
                [&](const Ints&) { return value; });
}

Value CheckedProgram::Add(const Value& x, const Value& y) {
  return Pointwise(builder_.Add(x.variable, y.variable), x, y, Plus);
}

Value CheckedProgram::Subtract(const Value& x, const Value& y) {
  return Pointwise(builder_.Subtract(x.variable, y.variable), x, y,
                   [](double a, double b) { return a - b; });
}

Value CheckedProgram::Multiply(const Value& x, const Value& y) {
  return Pointwise(builder_.Multiply(x.variable, y.variable), x, y,
                   [](double a, double b) { return a * b; });
}

Value CheckedProgram::Max(const Value& x, const Value& y) {
  return Pointwise(builder_.Max(x.variable, y.variable), x, y, Greater);
}

Value CheckedProgram::Less(const Value& x, const Value& y) {
  return Pointwise(builder_.LessThan(x.variable, y.variable), x, y,
                   [](double a, double b) { return a < b ? 1.0 : 0.0; });
}

Value CheckedProgram::Select(const Value& condition, const Value& x, const Value& y) {
  return Record(builder_.Select(condition.variable, x.variable, y.variable),
                [&](const Ints& i) { return (condition.At(i) != 0 ? x : y).At(i); });
}

Value CheckedProgram::Cast(const Value& x, Type type) {
  return Record(builder_.Cast(x.variable, type), [&](const Ints& i) { return x.At(i); });
}

Value CheckedProgram::ReduceSum(const Value& x, int axis, bool keep_dim) {
  return Fold(builder_.ReduceSum(x.variable, {axis}, keep_dim), x, axis, keep_dim, Plus);
}

Value CheckedProgram::ReduceMax(const Value& x, int axis, bool keep_dim) {
  return Fold(builder_.ReduceMax(x.variable, {axis}, keep_dim), x, axis, keep_dim, Greater);
}

Value CheckedProgram::Reshape(const Value& x, const Shape& shape) {
  size_t next = 0;
  return Record(builder_.Reshape(x.variable, shape),
                [&](const Ints&) { return x.elements.at(next++); });
}

Value CheckedProgram::BroadcastTo(const Value& x, const Shape& shape) {
  std::vector<int> axes(x.shape.size());
  std::iota(axes.begin(), axes.end(), shape.size() - axes.size());
  return Record(builder_.BroadcastTo(x.variable, shape, axes),
                [&](const Ints& i) { return x.At(i); });
}

Value CheckedProgram::Transpose(const Value& x, const std::vector<int>& axes) {
  return Record(builder_.Transpose(x.variable, axes), [&](const Ints& i) {
    Ints source(i.size());
    for (size_t d = 0; d < i.size(); ++d) source[axes[d]] = i[d];
    return x.At(source);
  });
}

Value CheckedProgram::Reverse(const Value& x, int axis) {
  return Record(builder_.Reverse(x.variable, {axis}), [&](Ints i) {
    i[axis] = x.shape[axis] - 1 - i[axis];
    return x.At(i);
  });
}

Value CheckedProgram::Slice(const Value& x, int axis, int64_t start, int64_t stride) {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  const int64_t end = stride > 0 ? kNoLimit : -kNoLimit;
  return Record(builder_.Slice(x.variable, {axis}, {start}, {end}, {}, {stride}), [&](Ints i) {
    i[axis] = start + i[axis] * stride;
    return x.At(i);
  });
}

Value CheckedProgram::Concat(const Value& x, const Value& y, int axis) {
  return Record(builder_.Concat({x.variable, y.variable}, axis), [&](Ints i) {
    if (i[axis] < x.shape[axis]) return x.At(i);
    i[axis] -= x.shape[axis];
    return y.At(i);
  });
}

Value CheckedProgram::OpaqueCopy(const Value& x) {
  Registry::Register("opaque_copy", PackedFunc::Typed([](const Tensor& t) { return t; }),
                     /*override=*/true);
  return Record(builder_.CallPacked("opaque_copy", {x.variable}, {*x.variable})[0],
                [&](const Ints& i) { return x.At(i); });
}

void CheckedProgram::ExpectRightValues(const frontend::Program& program,
                                       const frontend::IdSet& fetched,
                                       const compiler::PassNames& passes) const {
  const frontend::IdSet unread = program.UnreadIds();
  std::vector<const Value*> wanted;
  frontend::Variables outputs;
  for (const Value& value : values_) {
    if (!unread.contains(value.variable.id()) && !fetched.contains(value.variable.id())) continue;
    wanted.push_back(&value);
    outputs.push_back(value.variable);
  }
  ASSERT_FALSE(outputs.empty());
  SCOPED_TRACE(
      Str("passes ", ListStr(passes), " and symbols ", ListStr(symbol_values_), " on\n", program));
  std::vector<Tensor> results;
  try {
    results = Compile(program, outputs, common::DefaultHostTarget(), passes)(feeds_);
  } catch (const Error& error) {
    FAIL() << error.what();  // Here, so that the trace shows the program.
  }
  for (size_t r = 0; r < wanted.size(); ++r) {
    ASSERT_EQ(results[r].str(), Str(outputs[r].type(), ListStr(wanted[r]->shape)));
    for (int64_t i = 0; i < results[r].size(); ++i) {
      ASSERT_EQ(results[r].At(i).as<double>(), wanted[r]->elements[i])
          << "element " << i << " of " << outputs[r].id();
    }
  }
}

}  // namespace cinn::testing
