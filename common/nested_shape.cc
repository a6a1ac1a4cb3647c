#include "common/nested_shape.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "common/status.h"

namespace muster {
namespace {

class Parser {
 public:
  Parser(std::string_view text, const NestedShape::WordReader& read_word)
      : text_(text.data(), text.size()), rest_(text_), read_word_(read_word) {}

  absl::StatusOr<NestedShape> ReadAll() {
    if (!Take("[")) return Expected("[");
    MUSTER_ASSIGN_OR_RETURN(NestedShape shape, ReadToClosingBracket(1));
    if (!rest_.empty()) return Expected("nothing");
    return shape;
  }

 private:
  absl::StatusOr<NestedShape> ReadToClosingBracket(int depth) {
    if (depth > NestedShape::kMaxDepth) {
      return InvalidArgument("lists are nested more than %d deep", NestedShape::kMaxDepth);
    }
    std::vector<NestedShape> elements;
    NestedShape::Values values;
    while (!Take("]")) {
      if (!elements.empty() && !Take(",")) return Expected("a comma or ]");
      if (Take("[")) {
        MUSTER_ASSIGN_OR_RETURN(elements.emplace_back(), ReadToClosingBracket(depth + 1));
      } else {
        MUSTER_ASSIGN_OR_RETURN(values.emplace_back(), ReadValue());
        elements.push_back(NestedShape::Leaf({values.back()}));
      }
    }
    return values.size() == elements.size() ? NestedShape::Leaf(std::move(values))
                                            : NestedShape::List(std::move(elements));
  }

  absl::StatusOr<int64_t> ReadValue() {
    const absl::string_view word = rest_.substr(0, rest_.find_first_of("[], \t"));
    int64_t value = 0;
    if (!absl::SimpleAtoi(word, &value)) {
      if (word.empty() || !read_word_) return Expected("an integer");
      MUSTER_ASSIGN_OR_RETURN(value, read_word_({word.data(), word.size()}));
    }
    rest_.remove_prefix(word.size());
    return value;
  }

  // Consumes the token if it comes next, and the spaces round it.
  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    const bool found = absl::ConsumePrefix(&rest_, token);
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return found;
  }

  absl::Status Expected(std::string_view what) const {
    return InvalidArgument("expected %s at character %d of '%s'", what,
                           text_.size() - rest_.size() + 1, absl::CHexEscape(text_));
  }

  const absl::string_view text_;
  absl::string_view rest_;
  const NestedShape::WordReader& read_word_;
};

}  // namespace

NestedShape NestedShape::Leaf(Values values) {
  NestedShape shape;
  shape.content_ = std::move(values);
  return shape;
}

NestedShape NestedShape::List(std::vector<NestedShape> elements) {
  NestedShape shape;
  shape.content_ = std::move(elements);
  return shape;
}

absl::StatusOr<NestedShape> NestedShape::Parse(std::string_view text, const WordReader& read_word) {
  return Parser(text, read_word).ReadAll();
}

std::vector<NestedShape::Values> NestedShape::Leaves() const {
  if (is_leaf()) return {values()};
  std::vector<Values> leaves;
  for (const NestedShape& element : elements()) {
    std::ranges::move(element.Leaves(), std::back_inserter(leaves));
  }
  return leaves;
}

std::string NestedShape::ToString() const {
  const auto append = [](std::string* out, const NestedShape& shape) { *out += shape.ToString(); };
  return absl::StrCat(
      "[", is_leaf() ? absl::StrJoin(values(), ", ") : absl::StrJoin(elements(), ", ", append),
      "]");
}

}  // namespace muster
