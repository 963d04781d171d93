// Compiles a softmax for any number of rows, saves it, loads it and runs it.
#include <cinn/cinn.h>

#include <cmath>
#include <iostream>

int main() try {
  cinn::frontend::NetBuilder b("softmax");
  const auto x = b.CreateInput(cinn::Float(32), {cinn::Dim::Symbol("rows"), 2}, "x");
  const auto y = b.Softmax(x);
  cinn::Compile(b.Build(), {y}).Save("softmax.cinn");

  const cinn::Executable softmax = cinn::Load("softmax.cinn");
  const cinn::Tensor result = softmax({cinn::Tensor::From<float>({1, 2}, {0, std::log(3.F)})})[0];
  const std::span<float> shares = result.values<float>();
  std::cout << shares[0] << " " << shares[1] << "\n";
  return std::abs(shares[1] - 0.75) < 1e-6 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
