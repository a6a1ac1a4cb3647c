// Sets of category codes as bits: code c is bit c % 32 of word c / 32.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace muster {

inline constexpr size_t kMaxCategoryWords = (1 << 26) - 1;  // A code, plus 1, is an int.

// `categories` ascend, and there is at least one.
inline void AppendCategorySet(std::span<const int> categories, std::vector<uint32_t>& words) {
  const size_t first = words.size();
  words.resize(first + categories.back() / 32 + 1);
  for (const int category : categories) words[first + category / 32] |= 1U << (category % 32);
}

inline std::vector<int> CategoriesIn(std::span<const uint32_t> words) {
  std::vector<int> categories;
  for (int i = 0; i < std::ssize(words); ++i) {
    for (uint32_t word = words[i]; word != 0; word &= word - 1) {
      categories.push_back(i * 32 + std::countr_zero(word));
    }
  }
  return categories;
}

}  // namespace muster
