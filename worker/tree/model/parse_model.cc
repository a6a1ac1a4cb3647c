#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <map>
#include <type_traits>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <oneapi/tbb/parallel_for.h>

#include "common/status.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/text_format.h"

namespace muster {
namespace {

absl::Status Unsupported(std::string_view what) {
  return Error(absl::StatusCode::kUnimplemented, "Muster does not support %s", what);
}

// Removes and returns the text before the first separator, and removes the separator.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string Excerpt(std::string_view text) {
  return absl::CHexEscape(std::string(text.substr(0, 40)));
}

template <typename Number>
  requires std::is_arithmetic_v<Number>
bool Parse(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && !std::isnan(number);
}

bool Parse(std::string_view text, std::string& name) {
  return text.size() >= 2 && text.front() == '"' && text.back() == '"' &&
         absl::CUnescape({text.data() + 1, text.size() - 2}, &name);
}

bool Parse(std::string_view text, Model::Range& range) {
  if (!text.starts_with('[') || !text.ends_with(']')) return false;
  text = text.substr(1, text.size() - 2);
  return Parse(TakeUntil(text, ':'), range.min) && Parse(text, range.max);
}

// The key=value lines of the header, or of one tree.
class Section {
 public:
  absl::Status Add(std::string_view line) {
    const std::string_view key = TakeUntil(line, '=');
    if (values_.emplace(key, line).second) return absl::OkStatus();
    return InvalidArgument("%s is given twice", Excerpt(key));
  }

  bool Has(std::string_view key) const { return values_.contains(key); }

  absl::StatusOr<std::string_view> Text(std::string_view key) const {
    if (!Has(key)) return InvalidArgument("%s is missing", key);
    return values_.at(key);
  }

  template <typename T>
  absl::StatusOr<std::vector<T>> List(std::string_view key) const {
    MUSTER_ASSIGN_OR_RETURN(std::string_view text, Text(key));
    std::vector<T> list;
    while (!text.empty()) {
      const std::string_view token = TakeUntil(text, ' ');
      if (!Parse(token, list.emplace_back())) {
        return InvalidArgument("%s has the bad value \"%s\"", key, Excerpt(token));
      }
    }
    return list;
  }

  template <typename T>
  absl::StatusOr<std::vector<T>> List(std::string_view key, size_t size) const {
    MUSTER_ASSIGN_OR_RETURN(std::vector<T> list, List<T>(key));
    if (list.size() == size) return list;
    return InvalidArgument("%s has %d values instead of %d", key, list.size(), size);
  }

  template <typename T>
  absl::StatusOr<T> Value(std::string_view key) const {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<T> list, List<T>(key, 1));
    return list[0];
  }

  // Sets one member of every item.
  template <typename Item, typename T>
  absl::Status Fill(std::string_view key, std::vector<Item>& items, T Item::* member) const {
    MUSTER_ASSIGN_OR_RETURN(const std::vector<T> list, List<T>(key, items.size()));
    for (size_t i = 0; i < items.size(); ++i) items[i].*member = list[i];
    return absl::OkStatus();
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

// The header, then a section per tree.
absl::StatusOr<std::vector<Section>> SplitSections(std::string_view text) {
  const auto take_line = [&] {
    std::string_view line = TakeUntil(text, '\n');
    return TakeUntil(line, '\r');
  };
  if (take_line() != "tree") return InvalidArgument("not a model: the first line is not \"tree\"");
  std::vector<Section> sections(1);
  for (int64_t number = 2; !text.empty(); ++number) {
    const std::string_view line = take_line();
    if (line == text_format::kEndOfTrees) return sections;
    if (line.empty()) continue;
    if (line.starts_with("Tree=")) sections.emplace_back();
    MUSTER_RETURN_IF_ERROR(Annotate(sections.back().Add(line), absl::StrCat("line ", number)));
  }
  return InvalidArgument("the model is cut short: \"%s\" is missing", text_format::kEndOfTrees);
}

absl::StatusOr<Objective> ParseObjective(const Section& header) {
  MUSTER_ASSIGN_OR_RETURN(const std::string_view text, header.Text("objective"));
  for (const auto& [objective, name] : text_format::kObjectiveNames) {
    if (name == text) return objective;
  }
  return Unsupported("the objective \"" + Excerpt(text) + '"');
}

absl::StatusOr<TableSchema> ParseSchema(const Section& header) {
  if (!header.Has("muster_version")) {
    return Unsupported("models that another program saved (muster_version is missing)");
  }
  MUSTER_ASSIGN_OR_RETURN(const int version, header.Value<int>("muster_version"));
  if (version != text_format::kVersion) {
    return Unsupported(absl::StrCat("muster_version ", version, "; a newer release may"));
  }
  TableSchema schema;
  MUSTER_ASSIGN_OR_RETURN(const int has_names, header.Value<int>("muster_has_names"));
  schema.has_names = has_names != 0;
  MUSTER_ASSIGN_OR_RETURN(schema.column_names, header.List<std::string>("muster_columns"));
  MUSTER_ASSIGN_OR_RETURN(schema.class_names, header.List<std::string>("muster_classes"));
  MUSTER_ASSIGN_OR_RETURN(schema.label_column, header.Value<int>("label_index"));
  MUSTER_ASSIGN_OR_RETURN(const unsigned last_feature, header.Value<unsigned>("max_feature_idx"));
  MUSTER_ASSIGN_OR_RETURN(schema.feature_columns,
                          header.List<int>("muster_feature_columns", size_t{last_feature} + 1));

  std::vector<int> columns = schema.feature_columns;
  columns.push_back(schema.label_column);
  std::ranges::sort(columns);
  if (columns.front() < 0 || columns.back() >= std::ssize(schema.column_names) ||
      std::ranges::adjacent_find(columns) != columns.end()) {
    return InvalidArgument("label_index and muster_feature_columns must be distinct columns");
  }
  return schema;
}

absl::Status ParseDecisions(const Section& section, std::vector<Tree::Split>& splits) {
  MUSTER_ASSIGN_OR_RETURN(const auto types, section.List<uint8_t>("decision_type", splits.size()));
  for (size_t i = 0; i < splits.size(); ++i) {
    if (types[i] >= 2 * text_format::kNanIsMissing) {
      return InvalidArgument("decision_type has the bad value %d", types[i]);
    }
    if (types[i] & text_format::kCategorical) return Unsupported("categorical splits");
    if (types[i] & text_format::kZeroIsMissing) return Unsupported("zero_as_missing");
    splits[i].missing_left = (types[i] & text_format::kMissingGoesLeft) != 0;
    splits[i].has_missing = (types[i] & text_format::kNanIsMissing) != 0;
  }
  return absl::OkStatus();
}

// Children that follow their parent, and are each used once, make a tree that reaches every node.
absl::Status CheckTree(const Tree& tree, int num_features) {
  const int num_leaves = static_cast<int>(tree.leaves.size());
  std::vector<bool> used(tree.leaves.size() + tree.splits.size());
  for (int i = 0; i < std::ssize(tree.splits); ++i) {
    const Tree::Split& split = tree.splits[i];
    if (split.feature < 0 || split.feature >= num_features) {
      return InvalidArgument("split_feature %d is not one of the %d features", split.feature,
                             num_features);
    }
    for (const int child : {split.left, split.right}) {
      const bool in_range = child < 0 ? ~child < num_leaves : child > i && child < num_leaves - 1;
      if (!in_range || used[child + num_leaves]) {
        return InvalidArgument("split %d cannot have the child %d", i, child);
      }
      used[child + num_leaves] = true;
    }
  }
  for (const Tree::Leaf& leaf : tree.leaves) {
    if (std::isinf(leaf.value)) return InvalidArgument("leaf_value has an infinite value");
  }
  return absl::OkStatus();
}

absl::Status ParseTree(const Section& section, int num_features, Tree& tree) {
  if (section.Text("is_linear").value_or("0") != "0") return Unsupported("linear trees");
  MUSTER_ASSIGN_OR_RETURN(const size_t num_leaves, section.Value<size_t>("num_leaves"));
  if (num_leaves == 0) return InvalidArgument("num_leaves is 0");
  // The leaves come from the text, so that a wrong num_leaves allocates nothing.
  MUSTER_ASSIGN_OR_RETURN(const auto values, section.List<double>("leaf_value", num_leaves));
  for (const double value : values) tree.leaves.push_back({.value = value});
  MUSTER_RETURN_IF_ERROR(section.Fill("leaf_weight", tree.leaves, &Tree::Leaf::weight));
  MUSTER_RETURN_IF_ERROR(section.Fill("leaf_count", tree.leaves, &Tree::Leaf::count));

  tree.splits.resize(num_leaves - 1);
  MUSTER_RETURN_IF_ERROR(ParseDecisions(section, tree.splits));
  MUSTER_RETURN_IF_ERROR(section.Fill("split_feature", tree.splits, &Tree::Split::feature));
  MUSTER_RETURN_IF_ERROR(section.Fill("split_gain", tree.splits, &Tree::Split::gain));
  MUSTER_RETURN_IF_ERROR(section.Fill("threshold", tree.splits, &Tree::Split::threshold));
  MUSTER_RETURN_IF_ERROR(section.Fill("left_child", tree.splits, &Tree::Split::left));
  MUSTER_RETURN_IF_ERROR(section.Fill("right_child", tree.splits, &Tree::Split::right));
  MUSTER_RETURN_IF_ERROR(section.Fill("internal_value", tree.splits, &Tree::Split::value));
  MUSTER_RETURN_IF_ERROR(section.Fill("internal_weight", tree.splits, &Tree::Split::weight));
  MUSTER_RETURN_IF_ERROR(section.Fill("internal_count", tree.splits, &Tree::Split::count));
  MUSTER_ASSIGN_OR_RETURN(tree.shrinkage, section.Value<double>("shrinkage"));
  return CheckTree(tree, num_features);
}

}  // namespace

absl::StatusOr<Model> ParseModel(std::string_view text) {
  MUSTER_ASSIGN_OR_RETURN(const std::vector<Section> sections, SplitSections(text));
  const Section& header = sections[0];
  Model model;
  MUSTER_ASSIGN_OR_RETURN(model.objective, ParseObjective(header));
  if (header.Has("average_output")) return Unsupported("random forests (average_output)");
  for (const std::string key : {"num_class", "num_tree_per_iteration"}) {
    MUSTER_ASSIGN_OR_RETURN(const int value, header.Value<int>(key));
    if (value != 1) return Unsupported(absl::StrCat(key, "=", value));
  }
  MUSTER_ASSIGN_OR_RETURN(model.schema, ParseSchema(header));
  const int num_features = static_cast<int>(model.schema.feature_columns.size());
  MUSTER_ASSIGN_OR_RETURN(model.feature_ranges,
                          header.List<Model::Range>("feature_infos", num_features));

  model.trees.resize(sections.size() - 1);
  MUSTER_RETURN_IF_ERROR(header.List<size_t>("tree_sizes", model.trees.size()).status());
  std::vector<absl::Status> results(model.trees.size());
  tbb::parallel_for(size_t{0}, results.size(), [&](size_t i) {
    results[i] = ParseTree(sections[i + 1], num_features, model.trees[i]);
  });
  for (size_t i = 0; i < results.size(); ++i) {
    MUSTER_RETURN_IF_ERROR(Annotate(results[i], absl::StrCat("tree ", i)));
  }
  return model;
}

}  // namespace muster
