// What std::vector lacks.
#pragma once

#include <type_traits>
#include <vector>

namespace cinn {

template <class T>
void Extend(std::vector<T>& items, const std::type_identity_t<std::vector<T>>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <class T>
std::vector<T> Joined(std::vector<T> first, const std::type_identity_t<std::vector<T>>& second) {
  Extend(first, second);
  return first;
}

}  // namespace cinn
