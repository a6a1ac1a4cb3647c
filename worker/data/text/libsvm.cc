#include "worker/data/text/libsvm.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fast_float/fast_float.h>

#include "common/status.h"
#include "worker/data/cells/times.h"

namespace muster {
namespace {

constexpr std::string_view kQueryTag = "qid:";

bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r'; }
bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string_view WithoutComment(std::string_view line) { return line.substr(0, line.find('#')); }

std::string_view PeekToken(std::string_view text) {
  const auto begin = std::ranges::find_if_not(text, IsSpace);
  return {begin, std::find_if(begin, text.end(), IsSpace)};
}

// Empty at the end of the text.
std::string_view TakeToken(std::string_view& text) {
  const std::string_view token = PeekToken(text);
  text = {token.end(), text.end()};
  return token;
}

// Takes digits, and stops counting at kIndexLimit.
int TakeIndex(const char*& next, const char* end) {
  int index = 0;
  for (; next != end && IsDigit(*next); ++next)
    index = std::min(index * 10 + (*next - '0'), kIndexLimit);
  return index;
}

bool IsEntry(std::string_view token) {
  const size_t colon = token.find_first_not_of("0123456789");
  return colon > 0 && colon != token.npos && token[colon] == ':' && colon + 1 < token.size() &&
         ParseCell(token.substr(colon + 1));
}

// What one line says about its file.
struct Evidence {
  enum Verdict { kNone, kNotLibSvm, kOnlyClocks, kLibSvm };

  Verdict verdict = kNone;
  bool has_query_id = false;
};

Evidence Examine(std::string_view line) {
  Evidence evidence;
  std::string_view token = TakeToken(line);
  if (IsEntry(token)) {
    if (PeekToken(line).empty() && ParseTime(token)) return {};
  } else if (!token.starts_with(kQueryTag)) {
    // A label has no separator of a table in it, unless it is a list of labels, and is no date.
    if (token.find_first_not_of("0123456789,") != token.npos &&
        (token.find_first_of(",;|") != token.npos || ParseTime(token))) {
      return {Evidence::kNotLibSvm};
    }
    token = TakeToken(line);
  }
  for (; !token.empty(); token = TakeToken(line)) {
    const bool is_query_id = token.starts_with(kQueryTag);
    if (!is_query_id && !IsEntry(token)) return {Evidence::kNotLibSvm};
    evidence.has_query_id |= is_query_id;
    if (evidence.verdict == Evidence::kLibSvm) continue;
    evidence.verdict = ParseTime(token) ? Evidence::kOnlyClocks : Evidence::kLibSvm;
  }
  return evidence;
}

}  // namespace

bool DetectLibSvm(std::string_view head, bool is_whole_file, TextLayout& layout) {
  const Dialect dialect{.separator = ' ', .newline = layout.dialect.newline, .is_libsvm = true};
  RecordReader records(head, 1, dialect);
  std::array<int, 4> votes{};
  Evidence::Verdict first = Evidence::kNone;
  bool has_query_ids = false;
  while (const std::optional<Record> record = records.Next()) {
    if (records.rest().empty() && !is_whole_file) break;
    const Evidence evidence = Examine(WithoutComment(record->text));
    ++votes[evidence.verdict];
    if (first == Evidence::kNone) first = evidence.verdict;
    has_query_ids |= evidence.has_query_id;
  }
  // An entry such as 10:30 may be a time of day, as it surely is under a header.
  const int in_favour =
      votes[Evidence::kLibSvm] + (first == Evidence::kNotLibSvm ? 0 : votes[Evidence::kOnlyClocks]);
  if (in_favour == 0 || in_favour < votes[Evidence::kNotLibSvm]) return false;
  layout.dialect = dialect;
  layout.header = {
      .names = {"label"}, .is_sparse = true, .has_query_ids = has_query_ids, .format = "LibSVM"};
  return true;
}

void CountEntries(std::string_view lines, char newline, ChunkSummary& summary) {
  while (!lines.empty()) {
    const std::string_view text = WithoutComment(lines);
    for (size_t colon = text.find(':'); colon != text.npos; colon = text.find(':', colon + 1)) {
      const char* const end = &text[colon];
      const char* digits = end;
      while (digits != text.begin() && IsDigit(digits[-1])) --digits;
      if (digits == end || (digits != text.begin() && digits[-1] > ' ')) continue;
      const int index = TakeIndex(digits, end);
      ++summary.num_entries;
      if (index < kIndexLimit)
        summary.num_indices = std::max<int64_t>(summary.num_indices, index + 1);
    }
    lines.remove_prefix(std::min(lines.find(newline, text.size()), lines.size()));
  }
}

LibSvmParser::LibSvmParser(const std::string& path, std::span<const Column> columns,
                           const RowSet& rows, Scratch& scratch)
    : path_(path),
      columns_(columns),
      num_rows_(rows.size()),
      readers_(columns.begin(), columns.end()),
      values_(scratch.values),
      entries_(scratch.entries) {
  values_.resize(columns.size() * num_rows_);
  entries_.clear();
}

absl::Status LibSvmParser::Parse(const Record& record, int64_t index) {
  absl::Status status = ParseLine(WithoutComment(record.text), index);
  if (status.ok()) return status;
  return Annotate(status, absl::StrFormat("%s, line %d", path_, record.line));
}

absl::Status LibSvmParser::ParseLine(std::string_view line, int64_t index) {
  std::string_view label;
  std::string_view query_id;
  if (PeekToken(line).find(':') == line.npos) label = TakeToken(line);
  if (PeekToken(line).starts_with(kQueryTag)) query_id = TakeToken(line).substr(kQueryTag.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    const bool is_key = columns_[i].content == Content::kKey;
    if (!is_key && label.find(',') != label.npos) {
      return InvalidArgument("%s is not one label; a row has one, with a decimal point",
                             Quoted(label));
    }
    const std::optional<double> value = readers_[i].FromText(is_key ? query_id : label);
    if (!value) return absl::InvalidArgumentError(readers_[i].Objection(is_key ? query_id : label));
    values_[i * num_rows_ + index] = *value;
  }
  return ParseEntries(line, index);
}

absl::Status LibSvmParser::ParseEntries(std::string_view text, uint32_t row) {
  const size_t first_entry = entries_.size();
  bool ascends = true;
  int previous = -1;
  const char* const end = text.end();
  for (const char* next = text.begin(); (next = std::find_if_not(next, end, IsSpace)) != end;) {
    const char* const token = next;
    const int index = TakeIndex(next, end);
    if (next == token || next == end || *next++ != ':' || next == end || IsSpace(*next)) {
      return InvalidArgument("%s is not of the form index:value", Quoted(PeekToken({token, end})));
    }
    if (index == kIndexLimit) {
      return InvalidArgument("%s has an index that is not below the limit of %d",
                             Quoted(PeekToken({token, end})), kIndexLimit);
    }
    double value = 0;
    const auto [stop, error] = fast_float::from_chars(next, end, value);
    if (error == std::errc() && (stop == end || IsSpace(*stop))) {
      next = stop;
    } else {
      const std::string_view cell = PeekToken({next, end});
      const std::optional<double> number = ParseCell(cell);
      if (!number) return InvalidArgument("at index %d, %s is not a number", index, Quoted(cell));
      value = *number;
      next = cell.end();
    }
    ascends &= index > std::exchange(previous, index);
    entries_.push_back({row, index, value});
  }
  return ascends ? absl::OkStatus() : CheckNoRepeats(first_entry);
}

absl::Status LibSvmParser::CheckNoRepeats(size_t first_entry) const {
  const std::span<Entry> row = std::span(entries_).subspan(first_entry);
  std::ranges::sort(row, {}, &Entry::column);
  const auto repeat = std::ranges::adjacent_find(row, {}, &Entry::column);
  if (repeat == row.end()) return absl::OkStatus();
  return InvalidArgument("index %d is given twice", repeat->column);
}

void LibSvmParser::Deliver(const Sinks& sinks) const {
  for (int i = 0; i < std::ssize(columns_); ++i) {
    sinks.pieces({.column = i,
                  .values = std::span(values_).subspan(i * num_rows_, num_rows_),
                  .words = &readers_[i].words()});
  }
  sinks.entries(entries_);
}

}  // namespace muster
