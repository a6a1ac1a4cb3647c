#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

namespace muster {

// The shapes, or the tensor maps, of a nested tuple of tensors: either a leaf that holds integers,
// or a list of nested shapes.
class NestedShape {
 public:
  using Values = std::vector<int64_t>;
  // Gives the value of a word that is not an integer.
  using WordReader = std::function<absl::StatusOr<int64_t>(std::string_view word)>;

  static constexpr int kMaxDepth = 32;

  static NestedShape Leaf(Values values);
  static NestedShape List(std::vector<NestedShape> elements);
  // Reads the printed form. `[]` is an empty leaf, and an integer beside lists is a leaf of one
  // value: `[2, [1, 0]]` is `[[2], [1, 0]]`.
  static absl::StatusOr<NestedShape> Parse(std::string_view text, const WordReader& read_word = {});

  bool is_leaf() const { return std::holds_alternative<Values>(content_); }
  // The number of values or elements at the top level.
  size_t size() const { return is_leaf() ? values().size() : elements().size(); }
  // For a leaf only.
  const Values& values() const { return std::get<Values>(content_); }
  // For a list only.
  const std::vector<NestedShape>& elements() const {
    return std::get<std::vector<NestedShape>>(content_);
  }

  // Depth first, left to right.
  std::vector<Values> Leaves() const;
  // `[2, 3]` or `[[2, 3], [[4], []]]`.
  std::string ToString() const;

  bool operator==(const NestedShape& other) const { return content_ == other.content_; }

 private:
  std::variant<Values, std::vector<NestedShape>> content_;
};

}  // namespace muster
