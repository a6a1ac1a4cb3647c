#include "client/commands/importance_command.h"

#include <algorithm>
#include <functional>

#include <nlohmann/json.hpp>

#include "common/atomic_file.h"
#include "common/printable.h"
#include "common/status.h"
#include "worker/daemon/job/model_file.h"
#include "worker/tree/model/importance.h"

namespace muster {
namespace {

const std::string& FeatureName(const TableSchema& schema, int feature) {
  return schema.column_names[schema.feature_columns[feature]];
}

std::string AsTable(const std::vector<FeatureImportance>& importances, const TableSchema& schema) {
  std::string text = absl::StrFormat("%12s %8s  %s\n", "GAIN", "SPLITS", "FEATURE");
  for (const auto& [feature, splits, gain] : importances) {
    absl::StrAppendFormat(&text, "%12.6g %8d  %s\n", gain, splits,
                          Printable(FeatureName(schema, feature)));
  }
  return text;
}

std::string AsJson(const std::vector<FeatureImportance>& importances, const TableSchema& schema) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const auto& [feature, splits, gain] : importances) {
    list.push_back({{"feature", FeatureName(schema, feature)}, {"splits", splits}, {"gain", gain}});
  }
  return list.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) +
         '\n';
}

}  // namespace

absl::Status RunImportance(const ImportanceArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const Model model, ReadModel(arguments.model, DataRoots::Anywhere()));
  std::vector<FeatureImportance> importances = Importances(model);
  std::ranges::stable_sort(importances, std::greater(), &FeatureImportance::gain);
  return WriteFileAtomically("/dev/stdout",
                             (arguments.json ? AsJson : AsTable)(importances, model.schema));
}

}  // namespace muster
