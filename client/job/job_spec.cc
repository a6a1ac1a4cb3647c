#include "client/job/job_spec.h"

#include <filesystem>
#include <string>

#include "common/device_matrix.h"
#include "common/ids.h"
#include "common/object_path.h"
#include "common/printable.h"
#include "common/status.h"
#include "worker/daemon/job/mesh.h"
#include "worker/data/files/output_file.h"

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
  if (IsUrl(path)) MUSTER_RETURN_IF_ERROR(ParseObjectPath(path).status());
  if (WouldOverwrite(output, path)) {
    return InvalidArgument("--output %s would overwrite an input", output);
  }
  return AsText(IsUrl(path) ? path : fs::absolute(path).string());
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

absl::StatusOr<v1::JobSpec> MakeJobSpec(const TrainSettings& settings) {
  const TrainArguments& arguments = settings.arguments;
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
  for (const std::string& column : arguments.categorical) {
    MUSTER_ASSIGN_OR_RETURN(*spec.add_categorical(), AsText(column));
  }
  MUSTER_ASSIGN_OR_RETURN(*spec.mutable_query(), AsText(arguments.query));
  if (!arguments.input_model.empty()) {
    // The output may replace the model that it continues.
    MUSTER_ASSIGN_OR_RETURN(*spec.mutable_input_model(), InputPath(arguments.input_model, ""));
  }
  for (const auto& [name, value] : settings.params) {
    MUSTER_ASSIGN_OR_RETURN((*spec.mutable_params())[name], AsText(value));
  }

  spec.set_threads(arguments.threads);
  spec.set_workers(arguments.workers);
  spec.set_min_workers(arguments.min_workers);
  if (!arguments.id.empty()) MUSTER_RETURN_IF_ERROR(CheckName("--id", arguments.id));
  spec.set_name(arguments.id);
  if (arguments.mesh) {
    MUSTER_RETURN_IF_ERROR(Annotate(SetMesh(*arguments.mesh, spec), "--mesh " + *arguments.mesh));
  }
  return spec;
}

}  // namespace muster
