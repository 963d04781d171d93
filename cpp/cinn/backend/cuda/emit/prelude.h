// The few definitions that generated CUDA C needs, in place of headers.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cinn::backend::cuda {

class Prelude {
 public:
  /// Gives `name` back, and puts the helper of that name in the prelude.
  std::string_view Use(std::string_view name);
  std::string str() const;

 private:
  std::set<size_t> used_;
};

}  // namespace cinn::backend::cuda
