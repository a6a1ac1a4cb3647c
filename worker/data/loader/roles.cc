#include "worker/data/loader/roles.h"

#include <algorithm>
#include <map>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "common/status.h"
#include "worker/data/formats/matching.h"
#include "worker/data/memory/memory_table.h"

namespace muster {
namespace {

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

Content LabelContent(LabelKind kind) {
  switch (kind) {
    case LabelKind::kNumber:
      return Content::kLabel;
    case LabelKind::kNotNegative:
      return Content::kNotNegativeLabel;
    case LabelKind::kPositive:
      return Content::kPositiveLabel;
    case LabelKind::kProbability:
      return Content::kProbability;
    case LabelKind::kRelevance:
      return Content::kRelevance;
    default:
      return Content::kClass;
  }
}

}  // namespace

absl::StatusOr<ColumnRoles> AssignRoles(const Header& header, DataSource source) {
  const MemoryTable* const memory = source.tables.empty() ? nullptr : source.tables[0];
  if (memory && memory->label) source.label = memory->LabelColumn();
  if (source.label.empty() && !header.is_sparse) {
    return InvalidArgument("--label is needed; %s", ListColumns(header));
  }
  ColumnRoles roles{{.has_names = header.has_names, .column_names = header.names}};
  roles.last_may_be_padding = header.last_may_be_padding;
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
  for (int i = 0; memory && i < std::ssize(memory->columns); ++i) {
    if (memory->columns[i]->traits().is_categorical) roles.categorical_columns.push_back(i);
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
  roles.last_may_be_padding = false;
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

std::vector<Column> TargetColumns(const Table& table, const ColumnRoles& roles, LabelKind kind,
                                  bool has_query_files) {
  std::vector<Column> targets = {{roles.schema.label_column, LabelContent(kind)}};
  const MemoryTable* const memory = table.memory();
  if (roles.weight_column && !(memory && memory->weight)) {
    targets.push_back({*roles.weight_column, Content::kWeight});
  }
  if (memory && (memory->query || memory->sparse)) return targets;
  if (kind == LabelKind::kRelevance && !has_query_files &&
      (roles.query_column || table.is_sparse())) {
    targets.push_back({roles.query_column.value_or(0), Content::kKey});
  }
  return targets;
}

}  // namespace muster
