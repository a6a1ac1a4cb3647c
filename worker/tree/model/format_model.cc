#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <set>
#include <type_traits>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <oneapi/tbb/parallel_for.h>

#include "worker/tree/model/model_text.h"
#include "worker/tree/model/text_format.h"

namespace muster {
namespace {

void Append(std::string& out, std::string_view text) { out += text; }

// The shortest text that reads back as the same number.
template <typename Number>
  requires std::is_arithmetic_v<Number>
void Append(std::string& out, Number number) {
  std::array<char, 32> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void Append(std::string& out, const Model::Range& range) {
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

// The length of the well-formed UTF-8 character of several bytes that `text` starts with, or 0.
size_t MultibyteLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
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
  return (split.missing_left ? text_format::kMissingGoesLeft : 0) |
         (split.has_missing ? text_format::kNanIsMissing : 0);
}

std::string FormatTree(const Tree& tree, size_t index) {
  std::string out;
  AppendLine(out, "Tree", index);
  AppendLine(out, "num_leaves", tree.leaves.size());
  AppendLine(out, "num_cat", 0);
  AppendList(out, "split_feature", tree.splits, &Tree::Split::feature);
  AppendList(out, "split_gain", tree.splits, &Tree::Split::gain);
  AppendList(out, "threshold", tree.splits, &Tree::Split::threshold);
  AppendList(out, "decision_type", tree.splits, DecisionType);
  AppendList(out, "left_child", tree.splits, &Tree::Split::left);
  AppendList(out, "right_child", tree.splits, &Tree::Split::right);
  AppendList(out, "leaf_value", tree.leaves, &Tree::Leaf::value);
  AppendList(out, "leaf_weight", tree.leaves, &Tree::Leaf::weight);
  AppendList(out, "leaf_count", tree.leaves, &Tree::Leaf::count);
  AppendList(out, "internal_value", tree.splits, &Tree::Split::value);
  AppendList(out, "internal_weight", tree.splits, &Tree::Split::weight);
  AppendList(out, "internal_count", tree.splits, &Tree::Split::count);
  AppendLine(out, "is_linear", 0);
  AppendLine(out, "shrinkage", tree.shrinkage);
  out += "\n\n";
  return out;
}

std::string FormatHeader(const Model& model) {
  const TableSchema& schema = model.schema;
  std::string out = "tree\n";
  AppendLine(out, "version", "v4");
  AppendLine(out, "num_class", 1);
  AppendLine(out, "num_tree_per_iteration", 1);
  AppendLine(out, "label_index", schema.label_column);
  AppendLine(out, "max_feature_idx", std::ssize(schema.feature_columns) - 1);
  for (const auto& [objective, name] : text_format::kObjectiveNames) {
    if (objective == model.objective) AppendLine(out, "objective", name);
  }
  AppendList(out, "feature_names", DistinctPlainNames(schema));
  AppendList(out, "feature_infos", model.feature_ranges);
  AppendLine(out, "muster_version", text_format::kVersion);
  AppendLine(out, "muster_has_names", schema.has_names ? 1 : 0);
  AppendList(out, "muster_columns", schema.column_names, Quote);
  AppendList(out, "muster_feature_columns", schema.feature_columns);
  AppendList(out, "muster_classes", schema.class_names, Quote);
  return out;
}

}  // namespace

std::string FormatModel(const Model& model) {
  std::vector<std::string> trees(model.trees.size());
  tbb::parallel_for(size_t{0}, trees.size(),
                    [&](size_t i) { trees[i] = FormatTree(model.trees[i], i); });

  std::string out = FormatHeader(model);
  AppendList(out, "tree_sizes", trees, [](const std::string& tree) { return tree.size(); });
  out += '\n';
  size_t size = out.size() + text_format::kEndOfTrees.size() + 1;
  for (const std::string& tree : trees) size += tree.size();
  out.reserve(size);
  for (const std::string& tree : trees) out += tree;
  out.append(text_format::kEndOfTrees) += '\n';
  return out;
}

}  // namespace muster
