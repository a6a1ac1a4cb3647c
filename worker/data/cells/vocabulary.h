// Words, and how they travel among numbers.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

namespace muster {

struct WordHash : absl::Hash<std::string_view> {
  using is_transparent = void;
};

template <typename Value>
using WordMap = absl::flat_hash_map<std::string, Value, WordHash, std::equal_to<>>;

// Numbers words from 0. In a column of values, a word stands as a NaN that holds its number.
class Vocabulary {
 public:
  static bool IsWord(double value) { return std::bit_cast<uint64_t>(value) >> 32 == kTag; }
  static uint32_t IndexOf(double word) { return std::bit_cast<uint64_t>(word); }

  bool empty() const { return values_.empty(); }
  size_t size() const { return values_.size(); }

  // Null if the word is new.
  const double* Find(std::string_view word) const {
    const auto known = values_.find(word);
    return known == values_.end() ? nullptr : &known->second;
  }

  double Add(std::string_view word) {
    return values_.try_emplace(word, std::bit_cast<double>(kTag << 32 | size())).first->second;
  }

  // By index. Valid until the next Add.
  std::vector<std::string_view> words() const {
    std::vector<std::string_view> words(size());
    for (const auto& [word, value] : values_) words[IndexOf(value)] = word;
    return words;
  }

 private:
  static constexpr uint64_t kTag = 0x7ffc0000;

  WordMap<double> values_;
};

}  // namespace muster
