#include "client/python/settings.h"

#include <absl/strings/str_replace.h>

#include "client/job/train_settings.h"
#include "common/status.h"
#include "worker/tree/params/names.h"

namespace muster::python {

absl::StatusOr<Settings> ParseSettings(const GivenParams& given) {
  Settings settings;
  for (const auto& [name, value] : given) {
    MUSTER_RETURN_IF_ERROR(AddParam(settings.values, name, value));
  }
  MUSTER_ASSIGN_OR_RETURN(const Resources resources, TakeResources(settings.values));
  settings.threads = resources.threads;
  if (resources.device) {
    MUSTER_ASSIGN_OR_RETURN(settings.device, ParseDeviceChoice(*resources.device));
  }
  for (const auto& [name, value] : settings.values) {
    if (FindParam(name)->use != ParamName::Use::kJob) continue;
    return InvalidArgument("%s is not a parameter in Python: data and columns are arguments", name);
  }
  MUSTER_ASSIGN_OR_RETURN(settings.params, ParseTrainParams(settings.values));
  return settings;
}

absl::Status InPythonTerms(const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrReplaceAll(status.message(), {{"--label", "`label`"},
                                                                {"--weight", "`weight`"},
                                                                {"--query", "`query`"},
                                                                {"--ignore", "`ignore`"},
                                                                {"--categorical", "`categorical`"},
                                                                {"--device", "device"},
                                                                {"--mesh", "mesh"},
                                                                {"--id", "`job_id`"},
                                                                {"--token-file", "`token_file`"},
                                                                {"--tls-ca", "`tls_ca`"},
                                                                {"--tls-cert", "`tls_cert`"},
                                                                {"--tls-key", "`tls_key`"},
                                                                {"--insecure", "`insecure`"}})};
}

}  // namespace muster::python
