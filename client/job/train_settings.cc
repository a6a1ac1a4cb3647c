#include "client/job/train_settings.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/status.h"
#include "worker/data/search/find_files.h"
#include "worker/tree/params.h"
#include "worker/tree/params/config.h"
#include "worker/tree/params/names.h"

namespace muster {
namespace {

using Params = std::map<std::string, std::string>;

constexpr int64_t kMaxConfigBytes = 16 << 20;

absl::StatusOr<Params> ReadConfig(const std::string& path) {
  const absl::StatusOr<InputFile> file = FindFile(path, DataRoots::Anywhere());
  if (!file.ok()) return InvalidArgument("--config: %s", file.status().message());
  if (file->size > kMaxConfigBytes) return InvalidArgument("--config %s is over 16 MiB", path);
  std::string buffer;
  MUSTER_ASSIGN_OR_RETURN(const std::string_view text, file->Read(0, file->size, buffer));
  return ParseConfig(text, path);
}

absl::StatusOr<Params> CommandLineParams(const TrainArguments& arguments) {
  Params params;
  if (!arguments.objective.empty()) params["objective"] = arguments.objective;
  if (!arguments.input_model.empty()) params["input_model"] = arguments.input_model;
  for (const std::string& setting : arguments.params) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos)
      return InvalidArgument("-p takes name=value, not '%s'", setting);
    MUSTER_RETURN_IF_ERROR(AddParam(params, setting.substr(0, equals), setting.substr(equals + 1)));
  }
  return params;
}

// LightGBM's command takes its settings as plain words.
absl::Status CheckDataAreNoSettings(const std::vector<std::string>& data) {
  for (const std::string& word : data) {
    if (word.ends_with(".conf")) return InvalidArgument("give %s as --config FILE", word);
    const size_t equals = word.find('=');
    if (equals != word.npos && FindParam(word.substr(0, equals)).ok() &&
        !FindFile(word, DataRoots::Anywhere()).ok()) {
      return InvalidArgument("give the parameter as -p %s", word);
    }
  }
  return absl::OkStatus();
}

std::vector<std::string> SplitList(absl::string_view text) {
  std::vector<std::string> items = absl::StrSplit(text, ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

// As in LightGBM, an empty value is no value.
std::optional<std::string> TakeParam(Params& params, const char* name) {
  auto entry = params.extract(name);
  if (entry.empty() || entry.mapped().empty()) return std::nullopt;
  return std::move(entry.mapped());
}

// Moves the parameters that stand for options into the options that were not given.
class OptionTaker {
 public:
  OptionTaker(Params& params, TrainArguments& arguments) : params_(params), arguments_(arguments) {}

  absl::Status TakeAll() {
    if (const auto data = Take("data"); data && arguments_.data.empty()) arguments_.data = {*data};
    if (const auto sets = Take("valid"); sets && arguments_.valid.empty()) {
      arguments_.valid = SplitList(*sets);
    }
    if (const auto path = Take("output_model"); path && arguments_.output.empty()) {
      arguments_.output = *path;
    }
    arguments_.input_model = Take("input_model").value_or("");
    MUSTER_ASSIGN_OR_RETURN(const Resources resources, TakeResources(params_));
    if (arguments_.threads == 0) arguments_.threads = resources.threads;
    if (arguments_.device == "auto") arguments_.device = resources.device.value_or("auto");

    const std::optional<std::string> label = Take("label_column");
    if (arguments_.label.empty() && (label || !arguments_.config.empty())) {
      arguments_.label = std::string(absl::StripPrefix(label.value_or("0"), "name:"));
    }
    MUSTER_RETURN_IF_ERROR(TakeColumns("ignore_column", arguments_.ignore));
    MUSTER_RETURN_IF_ERROR(TakeColumns("categorical_feature", arguments_.categorical));
    MUSTER_RETURN_IF_ERROR(TakeColumn("weight_column", arguments_.weight));
    return TakeColumn("group_column", arguments_.query);
  }

 private:
  std::optional<std::string> Take(const char* name) { return TakeParam(params_, name); }

  // LightGBM writes "name:" before names, and its positions do not count the label.
  absl::Status TakeColumns(const char* name, std::vector<std::string>& columns) {
    const std::optional<std::string> text = Take(name);
    if (!text || !columns.empty()) return absl::OkStatus();
    absl::string_view list = *text;
    const bool named = absl::ConsumePrefix(&list, "name:");
    columns = SplitList(list);
    if (named) return absl::OkStatus();
    for (std::string& column : columns) {
      uint32_t position = 0;
      uint32_t label = 0;
      if (!absl::SimpleAtoi(column, &position) || !absl::SimpleAtoi(arguments_.label, &label)) {
        return InvalidArgument(
            "%s=%s: write name: before names, or give both this and the label by position", name,
            *text);
      }
      column = std::to_string(uint64_t{position} + (position >= label ? 1 : 0));
    }
    return absl::OkStatus();
  }

  absl::Status TakeColumn(const char* name, std::string& column) {
    std::vector<std::string> columns;
    MUSTER_RETURN_IF_ERROR(TakeColumns(name, columns));
    if (columns.size() > 1) return InvalidArgument("%s takes one column", name);
    if (column.empty() && !columns.empty()) column = columns[0];
    return absl::OkStatus();
  }

  Params& params_;
  TrainArguments& arguments_;
};

}  // namespace

absl::StatusOr<TrainSettings> SettleTraining(TrainArguments arguments) {
  MUSTER_RETURN_IF_ERROR(CheckDataAreNoSettings(arguments.data));
  MUSTER_ASSIGN_OR_RETURN(Params params, CommandLineParams(arguments));
  if (!arguments.config.empty()) {
    MUSTER_ASSIGN_OR_RETURN(Params from_file, ReadConfig(arguments.config));
    params.merge(from_file);
    params.try_emplace("objective", "regression");
    params.try_emplace("output_model", "LightGBM_model.txt");
  }
  MUSTER_RETURN_IF_ERROR(OptionTaker(params, arguments).TakeAll());
  if (arguments.data.empty()) return InvalidArgument("DATA is required");
  if (arguments.label.empty()) return InvalidArgument("--label is required");
  if (!params.contains("objective")) return InvalidArgument("--objective is required");
  if (arguments.output.empty()) return InvalidArgument("--output is required");
  MUSTER_ASSIGN_OR_RETURN(const TrainParams parsed, ParseTrainParams(params));
  if (parsed.early_stopping_round > 0 && arguments.valid.empty()) {
    return InvalidArgument("early_stopping_round needs --valid");
  }
  return TrainSettings{std::move(arguments), std::move(params)};
}

absl::StatusOr<Resources> TakeResources(Params& params) {
  int threads = 0;
  if (const auto text = TakeParam(params, "num_threads");
      text && !absl::SimpleAtoi(*text, &threads)) {
    return InvalidArgument("parameter num_threads must be a whole number, not '%s'", *text);
  }
  const std::optional<std::string> device = TakeParam(params, "device_type");
  return Resources{std::max(threads, 0), device == "gpu" ? "cuda" : device};
}

}  // namespace muster
