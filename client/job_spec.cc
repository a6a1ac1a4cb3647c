#include "client/job_spec.h"

#include <filesystem>
#include <map>
#include <string>

#include "common/device_matrix.h"
#include "common/printable.h"
#include "common/status.h"
#include "worker/daemon/job_mesh.h"
#include "worker/tree/params.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

// The protocol carries text as UTF-8.
absl::StatusOr<std::string> AsText(const std::string& argument) {
  if (Printable(argument) == argument) return argument;
  return InvalidArgument("'%s' is not printable UTF-8", argument);
}

// Workers have their own working folders.
absl::StatusOr<std::string> InputPath(const std::string& path, const std::string& output) {
  if (path.empty()) return InvalidArgument("the path of an input is empty");
  if (std::error_code absent; fs::equivalent(path, output, absent)) {
    return InvalidArgument("--output %s would overwrite an input", output);
  }
  return AsText(fs::absolute(path));
}

absl::StatusOr<std::map<std::string, std::string>> CollectParams(const TrainArguments& arguments) {
  std::map<std::string, std::string> params;
  if (!arguments.objective.empty()) params["objective"] = arguments.objective;
  for (const std::string& setting : arguments.params) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos)
      return InvalidArgument("-p takes name=value, not '%s'", setting);
    const std::string value = setting.substr(equals + 1);
    const auto& [name, first] = *params.try_emplace(setting.substr(0, equals), value).first;
    if (first != value) {
      return InvalidArgument("parameter %s is given as both '%s' and '%s'", name, first, value);
    }
  }
  if (!params.contains("objective")) return InvalidArgument("--objective is required");
  MUSTER_RETURN_IF_ERROR(ParseTrainParams(params).status());
  return params;
}

absl::Status SetMesh(const std::string& text, v1::JobSpec& spec) {
  MUSTER_ASSIGN_OR_RETURN(const MeshShape shape, ParseMeshShape(text));
  if (shape.size() != 2 || !shape[kRowAxis].name.empty() || !shape[kFeatureAxis].name.empty()) {
    return InvalidArgument("a job's mesh is ROWSxFEATURES, such as 2x2");
  }
  MUSTER_ASSIGN_OR_RETURN(const DeviceMatrix mesh,
                          spec.workers() > 0 ? DeviceMatrix::ForWorld(shape, spec.workers())
                                             : DeviceMatrix::Create(shape));
  spec.set_workers(mesh.size());
  spec.set_feature_blocks(mesh.shape()[kFeatureAxis].extent);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::JobSpec> MakeJobSpec(const TrainArguments& arguments) {
  v1::JobSpec spec;
  for (const std::string& path : arguments.data) {
    MUSTER_ASSIGN_OR_RETURN(*spec.add_data(), InputPath(path, arguments.output));
  }
  for (const std::string& path : arguments.valid) {
    MUSTER_ASSIGN_OR_RETURN(*spec.add_valid(), InputPath(path, arguments.output));
  }
  MUSTER_ASSIGN_OR_RETURN(*spec.mutable_label(), AsText(arguments.label));
  MUSTER_ASSIGN_OR_RETURN(*spec.mutable_weight(), AsText(arguments.weight));
  for (const std::string& column : arguments.ignore) {
    MUSTER_ASSIGN_OR_RETURN(*spec.add_ignore(), AsText(column));
  }
  MUSTER_ASSIGN_OR_RETURN(const auto params, CollectParams(arguments));
  spec.mutable_params()->insert(params.begin(), params.end());

  spec.set_threads(arguments.threads);
  spec.set_workers(arguments.workers);
  if (arguments.mesh) {
    MUSTER_RETURN_IF_ERROR(Annotate(SetMesh(*arguments.mesh, spec), "--mesh " + *arguments.mesh));
  }
  return spec;
}

}  // namespace muster
