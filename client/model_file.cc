#include "client/model_file.h"

#include "common/status.h"
#include "worker/data/input_file.h"
#include "worker/tree/model/model_text.h"

namespace muster {

absl::StatusOr<Model> ReadModel(const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(const InputFile file, FindFile(path));
  std::string buffer;
  MUSTER_ASSIGN_OR_RETURN(const std::string_view text, file.Read(0, file.size, buffer));
  absl::StatusOr<Model> model = ParseModel(text);
  MUSTER_RETURN_IF_ERROR(Annotate(model.status(), path));
  return model;
}

}  // namespace muster
