#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/status.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/objective_text.h"
#include "worker/tree/model/pandas_categories.h"
#include "worker/tree/model/parse_trees.h"
#include "worker/tree/model/sections.h"
#include "worker/tree/model/text_format.h"

namespace muster {
namespace {

using text_format::Section;
using text_format::Sections;

absl::Status CheckVersion(const Section& header) {
  MUSTER_ASSIGN_OR_RETURN(const int version, header.Value<int>("muster_version"));
  if (version == text_format::kVersion) return absl::OkStatus();
  return text_format::Unsupported(
      absl::StrCat("muster_version ", version, "; a newer release may"));
}

absl::StatusOr<std::vector<FeatureEncoding>> ParseEncodings(const Section& header,
                                                            size_t num_features) {
  std::vector<FeatureEncoding> encodings;
  for (size_t feature = 0; feature < num_features; ++feature) {
    FeatureEncoding encoding;
    if (const std::string key = text_format::DictionaryKey(feature); header.Has(key)) {
      encoding.kind = FeatureEncoding::Kind::kCategory;
      MUSTER_ASSIGN_OR_RETURN(encoding.dictionary, header.List<std::string>(key));
    }
    if (const std::string key = text_format::TimeKey(feature); header.Has(key)) {
      encoding = {.kind = FeatureEncoding::Kind::kTime};
      MUSTER_ASSIGN_OR_RETURN(encoding.time_format, header.Value<std::string>(key));
    }
    if (encoding.kind == FeatureEncoding::Kind::kNumber) continue;
    encodings.resize(num_features);
    encodings[feature] = std::move(encoding);
  }
  return encodings;
}

absl::StatusOr<TableSchema> ParseOwnSchema(const Section& header, size_t num_features) {
  TableSchema schema;
  MUSTER_ASSIGN_OR_RETURN(const int has_names, header.Value<int>("muster_has_names"));
  schema.has_names = has_names != 0;
  MUSTER_ASSIGN_OR_RETURN(schema.column_names, header.List<std::string>("muster_columns"));
  MUSTER_ASSIGN_OR_RETURN(schema.class_names, header.List<std::string>("muster_classes"));
  MUSTER_ASSIGN_OR_RETURN(schema.label_column, header.Value<int>("label_index"));
  MUSTER_ASSIGN_OR_RETURN(schema.feature_columns,
                          header.List<int>("muster_feature_columns", num_features));
  MUSTER_ASSIGN_OR_RETURN(schema.encodings, ParseEncodings(header, num_features));

  std::vector<int> columns = schema.feature_columns;
  columns.push_back(schema.label_column);
  std::ranges::sort(columns);
  if (columns.front() < 0 || columns.back() >= std::ssize(schema.column_names) ||
      std::ranges::adjacent_find(columns) != columns.end()) {
    return InvalidArgument("label_index and muster_feature_columns must be distinct columns");
  }
  return schema;
}

// feature_infos leaves out constant features, which only the saved parameters show to be
// categorical.
std::vector<bool> CategoricalFeatures(const Sections& sections,
                                      const std::vector<Model::Range>& ranges) {
  std::vector<bool> categorical;
  categorical.reserve(ranges.size());
  for (const Model::Range& range : ranges) categorical.push_back(!range.categories.empty());
  std::string_view line = sections.TrailerLine("[categorical_feature: ");
  for (std::string_view list = text_format::TakeUntil(line, ']'); !list.empty();) {
    size_t feature = 0;
    if (text_format::Parse(text_format::TakeUntil(list, ','), feature) && feature < ranges.size()) {
      categorical[feature] = true;
    }
  }
  return categorical;
}

// LightGBM keeps the label's position but not its name. This one is no feature's.
std::string UnusedLabelName(const std::vector<std::string>& feature_names) {
  size_t longest = 0;
  for (const std::string& name : feature_names) {
    if (absl::StartsWithIgnoreCase(name, "label")) longest = std::max(longest, name.size());
  }
  return "label" + std::string(longest, '_');
}

absl::StatusOr<TableSchema> ParseLightGbmSchema(const Sections& sections,
                                                const std::vector<Model::Range>& ranges) {
  const int num_features = std::ssize(ranges);
  MUSTER_ASSIGN_OR_RETURN(const auto names,
                          sections.header.List<std::string_view>("feature_names", num_features));
  TableSchema schema;
  MUSTER_ASSIGN_OR_RETURN(schema.label_column, sections.header.Value<int>("label_index"));
  if (schema.label_column < 0 || schema.label_column > num_features) {
    return InvalidArgument("label_index has the bad value %d", schema.label_column);
  }
  for (int feature = 0; feature < num_features; ++feature) {
    schema.has_names |= names[feature] != absl::StrCat("Column_", feature);
    schema.column_names.emplace_back(names[feature]);
    schema.feature_columns.push_back(feature < schema.label_column ? feature : feature + 1);
  }
  schema.column_names.insert(schema.column_names.begin() + schema.label_column,
                             UnusedLabelName(schema.column_names));
  MUSTER_ASSIGN_OR_RETURN(
      schema.encodings, ParsePandasCategories(sections.TrailerLine(text_format::kPandasKey), ranges,
                                              CategoricalFeatures(sections, ranges)));
  return schema;
}

absl::StatusOr<int> ParseOutputs(const Sections& sections, const TableSchema& schema) {
  const Section& header = sections.header;
  const char* key = header.Has("num_tree_per_iteration") ? "num_tree_per_iteration" : "num_class";
  MUSTER_ASSIGN_OR_RETURN(const int outputs, header.Value<int>(key));
  if (outputs == 1) return outputs;
  const int64_t num_trees = std::ssize(sections.trees);
  const int64_t num_classes = std::ssize(schema.class_names);
  if (outputs < 1 || num_trees % outputs != 0 || (num_trees == 0 && num_classes == 0)) {
    return InvalidArgument("%s is %d, but there are %d trees", key, outputs, num_trees);
  }
  if (num_classes > 0 && num_classes != outputs) {
    return InvalidArgument("%s is %d, but there are %d classes", key, outputs, num_classes);
  }
  return outputs;
}

}  // namespace

absl::StatusOr<Model> ParseModel(std::string_view text) {
  MUSTER_ASSIGN_OR_RETURN(const Sections sections, text_format::SplitSections(text));
  const Section& header = sections.header;
  const bool is_own = header.Has("muster_version");
  if (is_own) MUSTER_RETURN_IF_ERROR(CheckVersion(header));

  Model model;
  MUSTER_ASSIGN_OR_RETURN(const unsigned last_feature, header.Value<unsigned>("max_feature_idx"));
  const size_t num_features = size_t{last_feature} + 1;
  MUSTER_ASSIGN_OR_RETURN(model.feature_ranges,
                          header.List<Model::Range>("feature_infos", num_features));
  MUSTER_ASSIGN_OR_RETURN(model.schema, is_own
                                            ? ParseOwnSchema(header, num_features)
                                            : ParseLightGbmSchema(sections, model.feature_ranges));
  MUSTER_ASSIGN_OR_RETURN(model.outputs, ParseOutputs(sections, model.schema));
  MUSTER_RETURN_IF_ERROR(
      ParseObjective(header.Text("objective").value_or(kCustomObjective), model));
  model.is_random_forest = header.Has("average_output");
  MUSTER_ASSIGN_OR_RETURN(model.trees, text_format::ParseTrees(sections, num_features));
  return model;
}

absl::StatusOr<std::vector<Tree>> ParseTrees(std::string_view text, int num_features) {
  MUSTER_ASSIGN_OR_RETURN(const Sections sections, text_format::SplitSections(text));
  MUSTER_RETURN_IF_ERROR(CheckVersion(sections.header));
  return text_format::ParseTrees(sections, num_features);
}

}  // namespace muster
