#include "worker/tree/model/objective_text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "worker/tree/model/sections.h"
#include "worker/tree/model/text_format.h"

namespace muster {
namespace {

using text_format::Excerpt;
using text_format::Parse;
using text_format::TakeUntil;

struct Spelling {
  std::string_view name;
  Objective objective;
  bool is_foreign = false;
  Model::ForeignLink link = Model::ForeignLink::kNone;
};

// Muster's own come first.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"regression", Objective::kRegression},
    {"regression_l1", Objective::kL1},
    {"quantile", Objective::kQuantile},
    {"huber", Objective::kHuber},
    {"poisson", Objective::kPoisson},
    {"gamma", Objective::kGamma},
    {"tweedie", Objective::kTweedie},
    {"binary", Objective::kBinary},
    {"cross_entropy", Objective::kCrossEntropy},
    {"multiclass", Objective::kMulticlass},
    {"lambdarank", Objective::kLambdarank},
    {"fair", Objective::kRegression, true},
    {"mape", Objective::kRegression, true},
    {kCustomObjective, Objective::kRegression, true},
    {"rank_xendcg", Objective::kLambdarank, true},
    {"multiclassova", Objective::kBinary, true},
    {"cross_entropy_lambda", Objective::kCrossEntropy, true, Model::ForeignLink::kSoftplus},
});

// Returns whether the option is known and fits the model.
bool ApplyOption(std::string_view option, Model& model) {
  const std::string_view key = TakeUntil(option, ':');
  if (key == "sqrt") {
    model.link = Model::ForeignLink::kSignedSquare;
    return model.objective == Objective::kRegression || model.objective == Objective::kL1 ||
           model.objective == Objective::kQuantile;
  }
  if (key == "sigmoid") {
    return model.objective == Objective::kBinary && Parse(option, model.sigmoid) &&
           model.sigmoid > 0 && std::isfinite(model.sigmoid);
  }
  int classes = 0;
  return key == "num_class" && Parse(option, classes) && classes == model.outputs;
}

}  // namespace

std::string FormatObjective(const Model& model) {
  if (!model.foreign_objective.empty()) return model.foreign_objective;
  std::string text(std::ranges::find(kSpellings, model.objective, &Spelling::objective)->name);
  if (model.objective == Objective::kMulticlass) {
    text += " num_class:" + std::to_string(model.outputs);
  } else if (model.objective == Objective::kBinary) {
    text += " sigmoid:";
    text_format::AppendNumber(text, model.sigmoid);
  }
  return text;
}

absl::Status ParseObjective(std::string_view text, Model& model) {
  std::string_view options = text;
  const std::string_view name = TakeUntil(options, ' ');
  const auto spelling = std::ranges::find(kSpellings, name, &Spelling::name);
  if (spelling == kSpellings.end()) {
    return text_format::Unsupported("the objective \"" + Excerpt(text) + '"');
  }
  model.objective = spelling->objective;
  model.link = spelling->link;
  while (!options.empty()) {
    const std::string_view option = TakeUntil(options, ' ');
    if (!ApplyOption(option, model)) {
      return InvalidArgument("the objective %s has the bad option \"%s\"", name, Excerpt(option));
    }
  }
  if (model.outputs > 1 && !name.starts_with("multiclass") && name != kCustomObjective) {
    return InvalidArgument("the objective %s cannot have %d outputs", name, model.outputs);
  }
  if (spelling->is_foreign || model.link != Model::ForeignLink::kNone) {
    model.foreign_objective = text;
  }
  return absl::OkStatus();
}

}  // namespace muster
