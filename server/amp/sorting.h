#pragma once

#include <algorithm>
#include <functional>

namespace ampgw::amp {

// Sorts the messages of a repeated field by `key`, a getter or a function. Amp gives many lists in
// no order, or in another one on each call.
template <typename Field, typename Key>
void SortBy(Field& field, Key key) {
  std::stable_sort(field.pointer_begin(), field.pointer_end(),
                   [&key](const auto* left, const auto* right) {
                     return std::invoke(key, *left) < std::invoke(key, *right);
                   });
}

}  // namespace ampgw::amp
