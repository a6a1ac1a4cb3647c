#include "worker/tree/params/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "common/status.h"
#include "common/utf8.h"
#include "worker/tree/params/names.h"

namespace muster {
namespace {

absl::Status AddLine(absl::string_view line, std::map<std::string, std::string>& params) {
  line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
  if (line.empty()) return absl::OkStatus();
  const size_t equals = line.find('=');
  if (equals == absl::string_view::npos) return InvalidArgument("expected name = value");
  absl::string_view value = absl::StripAsciiWhitespace(line.substr(equals + 1));
  if (value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return AddParam(params, std::string(absl::StripAsciiWhitespace(line.substr(0, equals))),
                  std::string(value));
}

}  // namespace

absl::StatusOr<std::map<std::string, std::string>> ParseConfig(std::string_view text,
                                                               const std::string& path) {
  text = WithoutByteOrderMark(text);
  const absl::string_view lines(text.data(), text.size());
  if (lines.find('\0') != absl::string_view::npos) {
    return InvalidArgument("%s is not UTF-8 text", path);
  }
  std::map<std::string, std::string> params;
  int number = 0;
  const char line_end = lines.find('\n') != absl::string_view::npos ? '\n' : '\r';
  for (const absl::string_view line : absl::StrSplit(lines, line_end)) {
    ++number;
    if (const absl::Status added = AddLine(line, params); !added.ok()) {
      return Annotate(added, absl::StrFormat("%s, line %d", path, number));
    }
  }
  return params;
}

}  // namespace muster
