#include "worker/tree/model/sections.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "common/utf8.h"
#include "worker/tree/model/text_format.h"

namespace muster::text_format {
namespace {

std::string_view TakeLine(std::string_view& text) {
  std::string_view line = TakeUntil(text, '\n');
  return TakeUntil(line, '\r');
}

}  // namespace

absl::Status Unsupported(std::string_view what) {
  return Error(absl::StatusCode::kUnimplemented, "Muster does not support %s", what);
}

std::string Excerpt(std::string_view text) {
  return absl::CHexEscape(std::string(text.substr(0, 40)));
}

std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

bool Parse(std::string_view text, std::string_view& word) {
  word = text;
  return !word.empty();
}

bool Parse(std::string_view text, std::string& quoted) {
  return text.size() >= 2 && text.front() == '"' && text.back() == '"' &&
         absl::CUnescape({text.data() + 1, text.size() - 2}, &quoted);
}

bool Parse(std::string_view text, Model::Range& range) {
  if (text == "none") return true;
  if (text.starts_with('[') && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
    return Parse(TakeUntil(text, ':'), range.min) && Parse(text, range.max);
  }
  do {
    int category = 0;
    if (!Parse(TakeUntil(text, ':'), category)) return false;
    if (category >= 0) range.categories.push_back(category);
  } while (!text.empty());
  return true;
}

absl::Status Section::Add(std::string_view line) {
  const std::string_view key = TakeUntil(line, '=');
  if (values_.emplace(key, line).second) return absl::OkStatus();
  return InvalidArgument("%s is given twice", Excerpt(key));
}

absl::StatusOr<std::string_view> Section::Text(std::string_view key) const {
  if (!Has(key)) return InvalidArgument("%s is missing", key);
  return values_.at(key);
}

std::string_view Sections::TrailerLine(std::string_view prefix) const {
  for (std::string_view text = trailer; !text.empty();) {
    const std::string_view line = TakeLine(text);
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return {};
}

absl::StatusOr<Sections> SplitSections(std::string_view text) {
  text = WithoutByteOrderMark(text);
  if (TakeLine(text) != "tree") {
    return InvalidArgument("not a model: the first line is not \"tree\"");
  }
  Sections sections;
  Section* section = &sections.header;
  for (int64_t number = 2; !text.empty(); ++number) {
    const std::string_view line = TakeLine(text);
    if (line == kEndOfTrees) {
      sections.trailer = text;
      return sections;
    }
    if (line.empty()) continue;
    if (line.starts_with("Tree=")) section = &sections.trees.emplace_back();
    MUSTER_RETURN_IF_ERROR(Annotate(section->Add(line), absl::StrCat("line ", number)));
  }
  return InvalidArgument("the model is cut short: \"%s\" is missing", kEndOfTrees);
}

}  // namespace muster::text_format
