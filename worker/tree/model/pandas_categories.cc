#include "worker/tree/model/pandas_categories.h"

#include <algorithm>
#include <optional>
#include <set>

#include <absl/functional/function_ref.h>
#include <nlohmann/json.hpp>

#include "common/utf8.h"
#include "worker/tree/model/sections.h"

namespace muster {
namespace {

using Json = nlohmann::json;
using Dictionary = std::vector<std::string>;

Json ParseOrDiscard(std::string_view text) {
  return Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/false);
}

// JSON holds only Unicode, so a byte that is no part of a UTF-8 character is taken as Latin-1.
std::string ToUnicode(std::string_view text) {
  std::string unicode;
  while (!text.empty()) {
    const size_t length = std::max<size_t>(MultibyteLength(text), 1);
    if (const auto byte = static_cast<uint8_t>(text[0]); length == 1 && byte >= 0x80) {
      unicode += {static_cast<char>(0xc0 | byte >> 6), static_cast<char>(0x80 | (byte & 0x3f))};
    } else {
      unicode += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return unicode;
}

Json AsNumberOrBoolean(const std::string& cell) {
  if (cell == "True" || cell == "TRUE") return true;
  if (cell == "False" || cell == "FALSE") return false;
  return ParseOrDiscard(cell);
}

// pandas reads a column of numbers or of booleans as such, and then matches no string to it.
Json ToPandas(const Dictionary& dictionary) {
  Json::array_t values;
  for (const std::string& cell : dictionary) {
    Json value = AsNumberOrBoolean(cell);
    if (!value.is_number() && !value.is_boolean()) break;
    if (!values.empty() && value.is_number() != values[0].is_number()) break;
    values.push_back(std::move(value));
  }
  if (std::set<Json>(values.begin(), values.end()).size() == dictionary.size()) return values;
  values.clear();
  for (const std::string& cell : dictionary) values.emplace_back(ToUnicode(cell));
  return values;
}

// Each value as pandas writes it to a CSV file.
std::optional<Dictionary> FromPandas(const Json& values) {
  if (!values.is_array()) return std::nullopt;
  Dictionary dictionary;
  for (const Json& value : values) {
    if (value.is_string()) {
      dictionary.push_back(value.get<std::string>());
    } else if (value.is_boolean()) {
      dictionary.emplace_back(value.get<bool>() ? "True" : "False");
    } else if (value.is_number()) {
      dictionary.push_back(value.dump());
    } else {
      return std::nullopt;
    }
  }
  return dictionary;
}

// An ascending feature for each list, if exactly one such choice fits. That is so when taking the
// earliest features that fit gives the same as taking the latest.
std::optional<std::vector<int>> OnlyMatch(int num_lists, int num_features,
                                          absl::FunctionRef<bool(int list, int feature)> fits) {
  std::vector<int> features;
  for (int feature = 0; feature < num_features && std::ssize(features) < num_lists; ++feature) {
    if (fits(std::ssize(features), feature)) features.push_back(feature);
  }
  if (std::ssize(features) < num_lists) return std::nullopt;
  for (int list = num_lists - 1, feature = num_features - 1; list >= 0; --feature) {
    if (!fits(list, feature)) continue;
    if (features[list] != feature) return std::nullopt;
    --list;
  }
  return features;
}

std::optional<std::vector<int>> MatchFeatures(const std::vector<Dictionary>& lists,
                                              const std::vector<Model::Range>& ranges,
                                              const std::vector<bool>& categorical) {
  const auto fits_unordered = [&](int list, int feature) {
    return categorical[feature] && std::ranges::all_of(ranges[feature].categories, [&](int code) {
             return code < std::ssize(lists[list]);
           });
  };
  // LightGBM trains on an ordered column's codes as numbers.
  const auto fits_either = [&](int list, int feature) {
    if (categorical[feature]) return fits_unordered(list, feature);
    return ranges[feature].min == 0 && ranges[feature].max + 1 == std::ssize(lists[list]);
  };
  const auto features = OnlyMatch(lists.size(), ranges.size(), fits_unordered);
  return features ? features : OnlyMatch(lists.size(), ranges.size(), fits_either);
}

}  // namespace

std::string FormatPandasCategories(const TableSchema& schema) {
  // Never null, with which LightGBM would quietly use whatever codes a data frame has.
  Json lists = Json::array();
  for (const FeatureEncoding& encoding : schema.encodings) {
    if (!encoding.dictionary.empty()) lists.push_back(ToPandas(encoding.dictionary));
  }
  return lists.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true);
}

absl::StatusOr<std::vector<FeatureEncoding>> ParsePandasCategories(
    std::string_view json, const std::vector<Model::Range>& ranges,
    const std::vector<bool>& categorical) {
  const Json parsed = json.empty() ? Json() : ParseOrDiscard(json);
  constexpr char kMalformed[] = "pandas_categorical is not a list of lists of categories";
  if (!parsed.is_array() && !parsed.is_null()) return absl::InvalidArgumentError(kMalformed);
  std::vector<Dictionary> lists;
  for (const Json& values : parsed) {
    std::optional<Dictionary> dictionary = FromPandas(values);
    if (!dictionary) return absl::InvalidArgumentError(kMalformed);
    lists.push_back(*std::move(dictionary));
  }
  const std::optional<std::vector<int>> features = MatchFeatures(lists, ranges, categorical);
  if (!features) {
    return text_format::Unsupported(
        "this pandas_categorical: the model does not show which feature each list is for");
  }
  std::vector<FeatureEncoding> encodings(lists.empty() ? 0 : ranges.size());
  for (size_t i = 0; i < lists.size(); ++i) {
    encodings[(*features)[i]] = {FeatureEncoding::Kind::kCategory, std::move(lists[i])};
  }
  return encodings;
}

}  // namespace muster
