#include "worker/daemon/job/model_file.h"

#include <functional>
#include <memory>

#include "common/status.h"
#include "worker/data/search/find_files.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/predictor.h"

namespace muster {

absl::StatusOr<Model> ReadModel(const std::string& path, const DataRoots& roots) {
  MUSTER_ASSIGN_OR_RETURN(const InputFile file, FindFile(path, roots));
  std::string buffer;
  MUSTER_ASSIGN_OR_RETURN(const std::string_view text, file.Read(0, file.size, buffer));
  absl::StatusOr<Model> model = ParseModel(text);
  MUSTER_RETURN_IF_ERROR(Annotate(model.status(), path));
  return model;
}

absl::Status CheckCanContinue(const Model& model) {
  if (model.is_random_forest) return InvalidArgument("cannot add trees to a random forest");
  if (model.foreign_objective.empty()) return absl::OkStatus();
  return InvalidArgument("cannot add trees for the objective '%s'", model.foreign_objective);
}

absl::StatusOr<Model> ReadBaseModel(const std::string& path, const DataRoots& roots) {
  MUSTER_ASSIGN_OR_RETURN(Model model, ReadModel(path, roots));
  MUSTER_RETURN_IF_ERROR(Annotate(CheckCanContinue(model), path));
  return model;
}

BaseModel AsBase(const Model& model) {
  return {model.schema, model.outputs,
          std::bind_front(&Predictor::RawScores, std::make_shared<const Predictor>(model))};
}

}  // namespace muster
