#include "worker/data/text/row_parser.h"

#include <algorithm>

#include "common/status.h"

namespace muster {

RowParser::RowParser(const std::string& path, const TextLayout& layout,
                     std::span<const Column> columns, const RowSet& rows,
                     std::vector<double>& storage)
    : path_(path), layout_(layout), rows_(rows) {
  // An odd number of cache lines, so that a row's values do not compete for one set of the cache.
  const size_t stride = ((rows.size() + 7) / 8 | 1) * 8;
  storage.resize(std::max(storage.size(), stride * columns.size()));
  for (int i = 0; i < std::ssize(columns); ++i) {
    targets_.push_back({columns[i].position, 0, columns[i].content, i, &storage[i * stride]});
  }
  std::ranges::stable_sort(targets_, {}, &Target::position);
  int next = 0;
  for (Target& target : targets_) {
    target.gap = target.position - std::exchange(next, target.position + 1);
  }
  last_gap_ = static_cast<int>(layout.header.names.size()) - next;
}

absl::Status RowParser::Parse(const Record& record, int64_t index) {
  FieldReader fields(record.text, layout_.dialect, unescaped_);
  for (const Target& target : targets_) {
    if (target.gap > 0 && !fields.Skip(target.gap)) return CheckShape(record);
    double& value = target.values[index];
    if (target.content == Content::kFeature && fields.NextPlainNumber(value)) continue;
    const std::optional<std::string_view> field = fields.Next();
    if (!field) return CheckShape(record);
    if (absl::Status status = ParseField(record, *field, target, index); !status.ok()) {
      // A wrong shape explains more than the field that it displaced.
      MUSTER_RETURN_IF_ERROR(CheckShape(record));
      return status;
    }
  }
  return fields.Skip(last_gap_) && fields.done() ? absl::OkStatus() : CheckShape(record);
}

void RowParser::Deliver(const PieceSink& sink) const {
  for (const Target& target : targets_) {
    Piece piece{.column = target.column, .values = std::span(target.values, rows_.size())};
    if (target.content == Content::kClass) piece.words = vocabularies_.at(target.column).words();
    sink(piece);
  }
}

absl::Status RowParser::ParseField(const Record& record, std::string_view field,
                                   const Target& target, int64_t index) {
  const char mark = layout_.dialect.decimal_mark;
  if (target.content == Content::kClass && !IsMissing(field)) {
    target.values[index] = vocabularies_[target.column].Code(field, [&] {
      std::string text(field);
      if (ParseCell(field, mark)) std::ranges::replace(text, mark, '.');
      return Word{text, rows_[index], Place(record, target.position)};
    });
    return absl::OkStatus();
  }
  const std::optional<double> value = ParseCell(field, mark);
  if (!value || !Allows(target.content, *value)) {
    return InvalidArgument("%s: %s", Place(record, target.position),
                           value ? Objection(target.content, *value) : WhyNotNumber(field, target));
  }
  target.values[index] = *value;
  return absl::OkStatus();
}

absl::Status RowParser::CheckShape(const Record& record) const {
  const Header& header = layout_.header;
  std::string unescaped;
  FieldReader fields(record.text, layout_.dialect, unescaped);
  int count = 0;
  while (fields.Next()) ++count;
  if (!fields.quote_problem().empty()) {
    return InvalidArgument("%s: %s", Place(record, count), fields.quote_problem());
  }
  if (count == std::ssize(header.names)) return absl::OkStatus();
  return InvalidArgument(
      "%s, line %d: %d %s, but %s %d", path_, record.line, count, count == 1 ? "field" : "fields",
      header.has_names ? "the header has" : "other rows have", header.names.size());
}

std::string RowParser::WhyNotNumber(std::string_view field, const Target& target) const {
  // The marks that group digits, with the bytes of both no-break spaces.
  constexpr std::string_view kMarks = ",.' \u00a0\u202f";
  std::string digits(field);
  std::erase_if(digits, [&](char c) { return kMarks.find(c) != kMarks.npos; });
  std::string advice(TypeAdvice(target.content));
  if (field == layout_.header.names[target.position]) {
    advice = "the header is repeated here";
  } else if (!digits.empty() && ParseCell(digits)) {
    advice =
        absl::StrFormat("the decimal mark is taken to be '%c', and thousands must not be separated",
                        layout_.dialect.decimal_mark);
  }
  return absl::StrFormat("%s is not a number; %s", Quoted(field), advice);
}

std::string RowParser::Place(const Record& record, int position) const {
  return absl::StrFormat("%s, line %d, %s", path_, record.line, layout_.header.Describe(position));
}

}  // namespace muster
