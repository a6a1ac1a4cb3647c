#include <algorithm>
#include <functional>
#include <set>
#include <type_traits>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <oneapi/tbb/parallel_for.h>

#include "common/utf8.h"
#include "worker/tree/model/category_set.h"
#include "worker/tree/model/importance.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/objective_text.h"
#include "worker/tree/model/pandas_categories.h"
#include "worker/tree/model/text_format.h"

namespace muster {
namespace {

void Append(std::string& out, std::string_view text) { out += text; }

template <typename Number>
  requires std::is_arithmetic_v<Number>
void Append(std::string& out, Number number) {
  text_format::AppendNumber(out, number);
}

void Append(std::string& out, const Model::Range& range) {
  if (!range.categories.empty()) {
    out += "-1";  // Stands for the bin of all other values.
    for (const int category : range.categories) absl::StrAppend(&out, ":", category);
    return;
  }
  out += '[';
  Append(out, range.min);
  out += ':';
  Append(out, range.max);
  out += ']';
}

template <typename Value>
void AppendLine(std::string& out, std::string_view key, const Value& value) {
  out.append(key) += '=';
  Append(out, value);
  out += '\n';
}

template <typename Item, typename Projection = std::identity>
void AppendList(std::string& out, std::string_view key, const std::vector<Item>& items,
                Projection projection = {}) {
  out.append(key) += '=';
  for (const Item& item : items) {
    if (&item != items.data()) out += ' ';
    Append(out, std::invoke(projection, item));
  }
  out += '\n';
}

// A C string literal with no space or '=' in it, which would upset LightGBM's reader.
std::string Quote(const std::string& name) {
  return '"' + absl::StrReplaceAll(absl::CEscape(name), {{" ", "\\040"}, {"=", "\\075"}}) + '"';
}

// LightGBM takes UTF-8 without spaces or JSON's punctuation. The rest becomes '_'.
std::string PlainName(std::string_view name) {
  constexpr std::string_view kReserved = R"("\,:[]{}=)";
  std::string plain;
  while (!name.empty()) {
    const size_t length = MultibyteLength(name);
    if (length > 0) {
      plain += name.substr(0, length);
    } else {
      const bool allowed = absl::ascii_isgraph(name[0]) && kReserved.find(name[0]) == name.npos;
      plain += allowed ? name[0] : '_';
    }
    name.remove_prefix(std::max<size_t>(length, 1));
  }
  return plain;
}

std::vector<std::string> DistinctPlainNames(const TableSchema& schema) {
  std::vector<std::string> names;
  std::set<std::string> taken = {""};
  for (const int column : schema.feature_columns) {
    std::string name = PlainName(schema.column_names[column]);
    while (!taken.insert(name).second) absl::StrAppend(&name, "_", column);
    names.push_back(std::move(name));
  }
  return names;
}

int DecisionType(const Tree::Split& split) {
  if (!split.categories.empty()) return text_format::kCategorical;
  const int missing =
      split.zero_is_missing ? text_format::kZeroIsMissing : text_format::kNanIsMissing;
  return (split.missing_left ? text_format::kMissingGoesLeft : 0) |
         (split.has_missing ? missing : 0);
}

std::string FormatTree(const Tree& tree, size_t index) {
  // A categorical split's threshold is the index of its set.
  std::vector<double> thresholds;
  std::vector<size_t> set_starts = {0};
  std::vector<uint32_t> set_words;
  for (const Tree::Split& split : tree.splits) {
    if (split.categories.empty()) {
      thresholds.push_back(split.threshold);
    } else {
      thresholds.push_back(set_starts.size() - 1);
      AppendCategorySet(split.categories, set_words);
      set_starts.push_back(set_words.size());
    }
  }

  std::string out;
  AppendLine(out, "Tree", index);
  AppendLine(out, "num_leaves", tree.leaves.size());
  AppendLine(out, "num_cat", set_starts.size() - 1);
  AppendList(out, "split_feature", tree.splits, &Tree::Split::feature);
  AppendList(out, "split_gain", tree.splits, &Tree::Split::gain);
  AppendList(out, "threshold", thresholds);
  AppendList(out, "decision_type", tree.splits, DecisionType);
  AppendList(out, "left_child", tree.splits, &Tree::Split::left);
  AppendList(out, "right_child", tree.splits, &Tree::Split::right);
  AppendList(out, "leaf_value", tree.leaves, &Tree::Leaf::value);
  AppendList(out, "leaf_weight", tree.leaves, &Tree::Leaf::weight);
  AppendList(out, "leaf_count", tree.leaves, &Tree::Leaf::count);
  AppendList(out, "internal_value", tree.splits, &Tree::Split::value);
  AppendList(out, "internal_weight", tree.splits, &Tree::Split::weight);
  AppendList(out, "internal_count", tree.splits, &Tree::Split::count);
  if (!set_words.empty()) {
    AppendList(out, "cat_boundaries", set_starts);
    AppendList(out, "cat_threshold", set_words);
  }
  AppendLine(out, "is_linear", 0);
  AppendLine(out, "shrinkage", tree.shrinkage);
  out += "\n\n";
  return out;
}

std::vector<std::string> FormatEachTree(std::span<const Tree> trees) {
  std::vector<std::string> blocks(trees.size());
  tbb::parallel_for(size_t{0}, trees.size(),
                    [&](size_t i) { blocks[i] = FormatTree(trees[i], i); });
  return blocks;
}

std::string Assemble(std::string header, const std::vector<std::string>& trees,
                     std::string_view trailer) {
  std::string out = std::move(header);
  AppendList(out, "tree_sizes", trees, [](const std::string& tree) { return tree.size(); });
  out += '\n';
  size_t size = out.size() + text_format::kEndOfTrees.size() + 1 + trailer.size();
  for (const std::string& tree : trees) size += tree.size();
  out.reserve(size);
  for (const std::string& tree : trees) out += tree;
  out.append(text_format::kEndOfTrees).append("\n").append(trailer);
  return out;
}

void AppendSchema(std::string& out, const TableSchema& schema) {
  AppendLine(out, "muster_version", text_format::kVersion);
  AppendLine(out, "muster_has_names", schema.has_names ? 1 : 0);
  AppendList(out, "muster_columns", schema.column_names, Quote);
  AppendList(out, "muster_feature_columns", schema.feature_columns);
  AppendList(out, "muster_classes", schema.class_names, Quote);
  for (size_t feature = 0; feature < schema.encodings.size(); ++feature) {
    const FeatureEncoding& encoding = schema.encodings[feature];
    if (encoding.kind == FeatureEncoding::Kind::kCategory) {
      AppendList(out, text_format::DictionaryKey(feature), encoding.dictionary, Quote);
    } else if (encoding.kind == FeatureEncoding::Kind::kTime) {
      AppendLine(out, text_format::TimeKey(feature), Quote(encoding.time_format));
    }
  }
}

std::string FormatHeader(const Model& model, const std::vector<std::string>& feature_names) {
  std::string out = "tree\n";
  AppendLine(out, "version", "v4");
  AppendLine(out, "num_class", model.outputs);
  AppendLine(out, "num_tree_per_iteration", model.outputs);
  AppendLine(out, "label_index", model.schema.label_column);
  AppendLine(out, "max_feature_idx", std::ssize(feature_names) - 1);
  AppendLine(out, "objective", FormatObjective(model));
  if (model.is_random_forest) out += "average_output\n";
  AppendList(out, "feature_names", feature_names);
  AppendList(out, "feature_infos", model.feature_ranges);
  AppendSchema(out, model.schema);
  return out;
}

std::string FormatTrailer(const Model& model, const std::vector<std::string>& feature_names) {
  std::vector<FeatureImportance> importances = Importances(model);
  std::ranges::stable_sort(importances, std::greater(), &FeatureImportance::splits);
  std::string out = "\nfeature_importances:\n";
  for (const FeatureImportance& importance : importances) {
    if (importance.splits > 0)
      AppendLine(out, feature_names[importance.feature], importance.splits);
  }
  // LightGBM's Python package looks for this on the last line.
  out.append("\n").append(text_format::kPandasKey);
  out.append(FormatPandasCategories(model.schema)) += '\n';
  return out;
}

}  // namespace

std::string FormatModel(const Model& model) {
  const std::vector<std::string> names = DistinctPlainNames(model.schema);
  return Assemble(FormatHeader(model, names), FormatEachTree(model.trees),
                  FormatTrailer(model, names));
}

std::string FormatTrees(std::span<const Tree> trees) {
  std::string header = "tree\n";
  AppendLine(header, "muster_version", text_format::kVersion);
  return Assemble(std::move(header), FormatEachTree(trees), "");
}

}  // namespace muster
