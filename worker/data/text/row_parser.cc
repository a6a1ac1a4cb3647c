#include "worker/data/text/row_parser.h"

#include <algorithm>

#include "common/status.h"

namespace muster {

RowParser::RowParser(const std::string& path, const TextLayout& layout,
                     std::span<const Column> columns, const RowSet& rows, Scratch& scratch)
    : path_(path), layout_(layout), num_rows_(rows.size()) {
  // An odd number of cache lines, so that a row's values do not compete for one set of the cache.
  const size_t stride = ((rows.size() + 7) / 8 | 1) * 8;
  scratch.values.resize(std::max(scratch.values.size(), stride * columns.size()));
  readers_.reserve(columns.size());
  for (int i = 0; i < std::ssize(columns); ++i) {
    const CellReader& reader = readers_.emplace_back(columns[i], layout.dialect.decimal_mark);
    targets_.push_back(
        {columns[i].position, 0, i, reader.keeps_numbers(), &scratch.values[i * stride]});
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
    if (target.keeps_numbers && fields.NextPlainNumber(value)) continue;
    const std::optional<std::string_view> field = fields.Next();
    if (!field) return CheckShape(record);
    const std::optional<double> read = readers_[target.column].FromText(*field);
    if (!read) return Refuse(record, *field, target);
    value = *read;
  }
  return fields.Skip(last_gap_) && fields.done() ? absl::OkStatus() : CheckShape(record);
}

void RowParser::Deliver(const Sinks& sinks) const {
  for (const Target& target : targets_) {
    sinks.pieces({.column = target.column,
                  .values = std::span(target.values, num_rows_),
                  .words = &readers_[target.column].words()});
  }
}

absl::Status RowParser::Refuse(const Record& record, std::string_view field,
                               const Target& target) const {
  // A wrong shape explains more than the field that it displaced.
  MUSTER_RETURN_IF_ERROR(CheckShape(record));
  const bool repeats_header = !field.empty() && field == layout_.header.names[target.position];
  return InvalidArgument(
      "%s: %s", Place(record, target.position),
      repeats_header ? "the header is repeated here" : readers_[target.column].Objection(field));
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

std::string RowParser::Place(const Record& record, int position) const {
  return absl::StrFormat("%s, line %d, %s", path_, record.line, layout_.header.Describe(position));
}

}  // namespace muster
