#include "worker/data/columns.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include "common/status.h"

namespace muster {
namespace {

std::string ListColumns(const Header& header) {
  constexpr size_t kShown = 12;
  const size_t count = header.names.size();
  if (!header.has_names) {
    return absl::StrFormat("no header was found, and the columns are 0 to %d", count - 1);
  }
  std::string list = "the columns are ";
  for (size_t i = 0; i < std::min(count, kShown); ++i) {
    list += (i > 0 ? ", " : "") + Quoted(header.names[i]);
  }
  return count > kShown ? absl::StrFormat("%s and %d more", list, count - kShown) : list;
}

// A name comes before a position, and a position before a name in another case.
absl::StatusOr<int> FindColumn(const Header& header, std::string_view option,
                               const std::string& column) {
  std::vector<int> matches;
  const auto collect = [&](const auto& is_match) {
    for (int i = 0; header.has_names && i < std::ssize(header.names); ++i) {
      if (is_match(header.names[i])) matches.push_back(i);
    }
  };
  collect([&](const std::string& name) { return name == column; });
  if (matches.empty()) {
    size_t position = 0;
    if (absl::SimpleAtoi(column, &position) && position < header.names.size()) return position;
    collect([&](const std::string& name) { return absl::EqualsIgnoreCase(name, column); });
  }
  if (matches.size() == 1) return matches[0];
  if (matches.size() > 1) {
    return InvalidArgument("%s: %d columns are named %s; give a position", option, matches.size(),
                           Quoted(column));
  }
  return InvalidArgument("%s: there is no column %s; %s", option, Quoted(column),
                         ListColumns(header));
}

// Exact names first. Those left over match in any case, and with underscores for spaces, as
// LightGBM saves them. Equal names are matched in order.
std::vector<int> MatchByName(const TableSchema& schema, const Header& header) {
  std::vector<int> positions(schema.column_names.size(), -1);
  std::vector<bool> is_taken(header.names.size());
  for (const bool exact : {true, false}) {
    const auto key = [&](const std::string& name) {
      return exact ? name : absl::StrReplaceAll(absl::AsciiStrToLower(name), {{" ", "_"}});
    };
    std::multimap<std::string, int> free;
    for (int i = 0; i < std::ssize(header.names); ++i) {
      if (!is_taken[i]) free.emplace(key(header.names[i]), i);
    }
    for (size_t i = 0; i < positions.size(); ++i) {
      const auto [match, end] = free.equal_range(key(schema.column_names[i]));
      if (positions[i] >= 0 || match == end) continue;
      positions[i] = free.extract(match).mapped();
      is_taken[positions[i]] = true;
    }
  }
  return positions;
}

std::vector<int> DataColumns(std::span<const std::string> names) {
  std::vector<int> columns;
  for (int i = 0; i < std::ssize(names); ++i) {
    if (!names[i].empty()) columns.push_back(i);
  }
  return columns;
}

absl::StatusOr<std::vector<int>> MatchByPosition(const TableSchema& schema, const Header& header) {
  const std::vector<int> found = DataColumns(header.names);
  const std::vector<int> expected = DataColumns(schema.column_names);
  const std::vector<int> unlabelled = UnlabelledColumns(schema);
  std::vector<int> all(schema.column_names.size());
  std::iota(all.begin(), all.end(), 0);

  if (found.size() == expected.size() && all.size() > expected.size() &&
      schema.column_names[0].empty()) {
    return InvalidArgument(
        "without a header, these columns could be the training data's less its index, or less its "
        "label; add a header");
  }
  for (const std::vector<int>& columns : {expected, unlabelled, schema.feature_columns, all}) {
    if (columns.size() != found.size()) continue;
    std::vector<int> positions(all.size(), -1);
    for (size_t i = 0; i < columns.size(); ++i) positions[columns[i]] = found[i];
    return positions;
  }
  return InvalidArgument("%d columns, but the training data has %d, of which %d are features",
                         found.size(), all.size(), schema.feature_columns.size());
}

absl::StatusOr<std::vector<int>> MatchAsIs(const TableSchema& schema, const Header& header,
                                           std::span<const Column> needed) {
  const bool by_name = schema.has_names && header.has_names;
  MUSTER_ASSIGN_OR_RETURN(std::vector<int> positions,
                          by_name ? MatchByName(schema, header) : MatchByPosition(schema, header));
  for (const Column& column : needed) {
    if (positions[column.position] >= 0) continue;
    if (!by_name) {
      return InvalidArgument("%d columns, but the training data has %d", header.names.size(),
                             positions.size());
    }
    return InvalidArgument("the training data's column %s is missing; %s",
                           Quoted(schema.column_names[column.position]), ListColumns(header));
  }
  return positions;
}

}  // namespace

absl::StatusOr<ColumnRoles> AssignRoles(const Header& header, const DataSource& source) {
  if (source.label.empty() && !header.is_sparse) {
    return InvalidArgument("--label is needed; %s", ListColumns(header));
  }
  ColumnRoles roles{{.has_names = header.has_names, .column_names = header.names}};
  TableSchema& schema = roles.schema;
  std::map<int, std::string_view> taken;  // The option that names each column.
  const auto take = [&](std::string_view option, const std::string& name) -> absl::StatusOr<int> {
    MUSTER_ASSIGN_OR_RETURN(const int column, FindColumn(header, option, name));
    const std::string_view first = taken.emplace(column, option).first->second;
    if (first == option || (option == "--ignore" && first != "--label")) return column;
    return InvalidArgument("%s and %s are both %s", option, first, header.Describe(column));
  };
  MUSTER_ASSIGN_OR_RETURN(schema.label_column,
                          take("--label", source.label.empty() ? "0" : source.label));
  if (header.is_sparse && (schema.label_column != 0 || !source.query.empty())) {
    return InvalidArgument(
        "in LibSVM the label is column 0, and queries come from qid or a .query file");
  }
  if (!source.weight.empty()) {
    MUSTER_ASSIGN_OR_RETURN(roles.weight_column, take("--weight", source.weight));
  }
  if (!source.query.empty()) {
    MUSTER_ASSIGN_OR_RETURN(roles.query_column, take("--query", source.query));
  }
  for (const std::string& name : source.ignore) {
    MUSTER_RETURN_IF_ERROR(take("--ignore", name).status());
  }
  for (const std::string& name : source.categorical) {
    MUSTER_ASSIGN_OR_RETURN(const int column, FindColumn(header, "--categorical", name));
    if (column == schema.label_column) {
      return InvalidArgument("--categorical and --label are both %s", header.Describe(column));
    }
    roles.categorical_columns.push_back(column);
  }
  std::ranges::sort(roles.categorical_columns);
  schema.feature_columns = DataColumns(header.names);
  std::erase_if(schema.feature_columns, [&](int column) { return taken.contains(column); });
  if (schema.feature_columns.empty()) {
    return InvalidArgument("no column is left to be a feature; %s", ListColumns(header));
  }
  return roles;
}

absl::Status FollowBase(const TableSchema& base, const Header& header, ColumnRoles& roles) {
  TableSchema& schema = roles.schema;
  schema.class_names = base.class_names;
  schema.encodings = base.encodings;
  schema.encodings.resize(base.feature_columns.size());
  const bool by_name = base.has_names && header.has_names;
  if (!by_name && schema.feature_columns.size() == base.feature_columns.size() &&
      std::ranges::is_sorted(base.feature_columns)) {
    return absl::OkStatus();
  }
  std::vector<int> positions(base.column_names.size());
  if (header.is_sparse) {
    int position = 0;
    for (const int column : UnlabelledColumns(base)) positions[column] = ++position;
  } else {
    MUSTER_ASSIGN_OR_RETURN(positions, MatchColumns(base, header, FeatureColumns(base)));
  }
  std::vector<int> features;
  for (const int column : base.feature_columns) {
    if (!std::ranges::binary_search(schema.feature_columns, positions[column])) {
      return InvalidArgument("%s is one of its features, and so can have no other role",
                             header.Describe(positions[column]));
    }
    features.push_back(positions[column]);
  }
  schema.feature_columns = std::move(features);
  return absl::OkStatus();
}

Header SparseHeader(int64_t num_indices) {
  Header header{.names = {"label"}, .is_sparse = true};
  header.names.reserve(num_indices + 1);
  for (int64_t i = 0; i < num_indices; ++i) header.names.push_back(Header::DefaultName(i));
  return header;
}

std::vector<int> UnlabelledColumns(const TableSchema& schema) {
  std::vector<int> columns = DataColumns(schema.column_names);
  std::erase(columns, schema.label_column);
  return columns;
}

std::vector<Column> FeatureColumns(const TableSchema& schema) {
  std::vector<Column> columns;
  columns.reserve(schema.feature_columns.size());
  for (const int position : schema.feature_columns) columns.push_back({position});
  return columns;
}

void ExpectSchema(const TableSchema& schema, FileOptions& options) {
  if (schema.has_names) options.known_names = schema.column_names;
  options.expects_no_header = !schema.has_names;
}

absl::StatusOr<std::vector<int>> MatchColumns(const TableSchema& schema, const Header& header,
                                              std::span<const Column> needed) {
  absl::StatusOr<std::vector<int>> with_last = MatchAsIs(schema, header, needed);
  if (!header.last_may_be_padding) return with_last;
  Header shorter = header;
  shorter.names.pop_back();
  absl::StatusOr<std::vector<int>> without_last = MatchAsIs(schema, shorter, needed);
  if (!without_last.ok()) return with_last;
  for (const Column& column : needed) {
    if (!with_last.ok() || (*with_last)[column.position] == (*without_last)[column.position])
      continue;
    return InvalidArgument(
        "the lines end with a separator, so it is unclear whether they hold the label; remove the "
        "separator, or write NA after it");
  }
  return without_last;
}

}  // namespace muster
