// Reading, writing, describing and predicting from models.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "client/python/bindings.h"
#include "client/python/errors.h"
#include "client/python/long_call.h"
#include "client/python/scorer.h"
#include "client/python/settings.h"
#include "client/python/text.h"
#include "client/python/threads.h"
#include "client/python/without_gil.h"
#include "common/status.h"
#include "worker/daemon/job/model_file.h"
#include "worker/data/cells/cells.h"
#include "worker/data/files/output_file.h"
#include "worker/data/memory/memory_table.h"
#include "worker/tree/model/importance.h"
#include "worker/tree/model/model_text.h"
#include "worker/tree/model/objective_text.h"

namespace muster::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

using Matrix = nb::ndarray<nb::numpy, double, nb::ndim<2>>;

// So few rows take less time than it does to start a thread.
constexpr int64_t kFewRows = 64;

Matrix ToMatrix(std::unique_ptr<double[]> values, size_t num_rows, size_t width) {
  const nb::capsule owner(values.get(),
                          [](void* data) noexcept { delete[] static_cast<double*>(data); });
  return Matrix(values.release(), {num_rows, width}, owner);
}

// Nothing unless `given` is a few rows of T that the model TakesAsIs. For those, matching and
// reading a table's columns would take several times as long as the trees do.
template <typename T>
std::optional<Matrix> PredictFewOf(const Scorer& scorer, nb::handle given, Scorer::Output output) {
  nb::ndarray<const T, nb::ndim<2>, nb::device::cpu> rows;
  if (!nb::try_cast(given, rows, /*convert=*/false)) return std::nullopt;
  const size_t num_rows = rows.shape(0);
  if (num_rows == 0 || num_rows > kFewRows || !scorer.TakesAsIs(rows.shape(1))) return std::nullopt;
  auto results = std::make_unique_for_overwrite<double[]>(num_rows * scorer.Width(output));
  {
    const WithoutGil released;
    std::vector<double> values(rows.size());
    for (size_t feature = 0; feature < rows.shape(1); ++feature) {
      for (size_t row = 0; row < num_rows; ++row) {
        values[feature * num_rows + row] = PlainValue(rows(row, feature));
      }
    }
    scorer.ScoreBatch({values.data(), num_rows, static_cast<int>(num_rows)}, output, results.get());
  }
  return ToMatrix(std::move(results), num_rows, scorer.Width(output));
}

std::optional<Matrix> PredictFew(const Scorer& scorer, nb::handle rows, Scorer::Output output) {
  if (output == Scorer::Output::kContributions) return std::nullopt;
  std::optional<Matrix> results = PredictFewOf<double>(scorer, rows, output);
  return results ? results : PredictFewOf<float>(scorer, rows, output);
}

template <typename Rows>
Matrix Predict(const Scorer& scorer, const Rows& rows, Scorer::Output output, int threads) {
  std::unique_ptr<double[]> results;
  size_t num_rows = 0;
  const auto score = [&](const std::function<absl::Status()>& interrupted) -> absl::Status {
    MUSTER_ASSIGN_OR_RETURN(FeatureReader reader, FeatureReader::Open(rows, scorer.model().schema));
    num_rows = reader.num_rows();
    MUSTER_ASSIGN_OR_RETURN(results, scorer.Score(reader, output, interrupted));
    return absl::OkStatus();
  };
  bool is_quick = false;
  if constexpr (std::is_same_v<Rows, MemoryTable>) {
    is_quick = rows.num_rows <= kFewRows && output != Scorer::Output::kContributions;
  }
  if (is_quick) {
    const WithoutGil released;
    RaiseIfError(InPythonTerms(RunOnThreads(1, 1, [&] { return score(absl::OkStatus); })));
  } else {
    LongCall::Run([&](LongCall& call) {
      const auto interrupted = [&] { return call.status(); };
      return InPythonTerms(RunOnThreads(threads, 1, [&] { return score(interrupted); }));
    });
  }
  return ToMatrix(std::move(results), num_rows, scorer.Width(output));
}

std::unique_ptr<Scorer> Parse(const nb::bytes& text) {
  const std::string_view view(text.c_str(), text.size());
  const WithoutGil released;
  return std::make_unique<Scorer>(ValueOrRaise(ParseModel(view)));
}

std::unique_ptr<Scorer> Load(const std::filesystem::path& path) {
  return std::make_unique<Scorer>(ValueOrRaise(ReadModel(path, DataRoots::Anywhere())));
}

nb::bytes Format(const Scorer& scorer) {
  std::string text;
  {
    const WithoutGil released;
    text = FormatModel(scorer.model());
  }
  return nb::bytes(text.data(), text.size());
}

void Save(const Scorer& scorer, const std::filesystem::path& path) {
  OutputFile output = ValueOrRaise(OutputFile::Create(path));
  RaiseIfError(output.Append(FormatModel(scorer.model())));
  RaiseIfError(output.Commit());
}

std::unique_ptr<Scorer> WithClasses(const Scorer& scorer, std::vector<std::string> names) {
  Model model = scorer.model();
  if (std::ssize(names) != std::max(model.outputs, 2)) {
    throw nb::value_error("the model has another number of classes");
  }
  model.schema.class_names = std::move(names);
  return std::make_unique<Scorer>(std::move(model));
}

std::vector<nb::str> FeatureNames(const Scorer& scorer) {
  const TableSchema& schema = scorer.model().schema;
  std::vector<nb::str> names;
  names.reserve(schema.feature_columns.size());
  for (const int column : schema.feature_columns)
    names.push_back(ToStr(schema.column_names[column]));
  return names;
}

std::vector<nb::str> ClassNames(const Scorer& scorer) {
  std::vector<nb::str> names;
  std::ranges::transform(scorer.model().schema.class_names, std::back_inserter(names), ToStr);
  return names;
}

template <auto kField>
std::vector<double> Importance(const Scorer& scorer) {
  std::vector<double> values;
  std::ranges::transform(Importances(scorer.model()), std::back_inserter(values), kField);
  return values;
}

}  // namespace

void BindModel(nb::module_& module) {
  nb::enum_<Scorer::Output>(module, "Output")
      .value("PREDICTIONS", Scorer::Output::kPredictions)
      .value("RAW_SCORES", Scorer::Output::kRawScores)
      .value("CONTRIBUTIONS", Scorer::Output::kContributions);

  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<Scorer>(module, "Model", "An immutable model.")
      .def_static("parse", &Parse, "text"_a)
      .def_static("load", &Load, "path"_a, without_gil)
      .def("format", &Format)
      .def("save", &Save, "path"_a, without_gil)
      .def("with_classes", &WithClasses, "names"_a, without_gil)
      .def("predict", &Predict<MemoryTable>, "rows"_a, "output"_a, "threads"_a)
      .def("predict", &Predict<std::vector<std::string>>, "rows"_a, "output"_a, "threads"_a)
      .def("predict_few", &PredictFew, "rows"_a, "output"_a)
      .def("splits", &Importance<&FeatureImportance::splits>)
      .def("gains", &Importance<&FeatureImportance::gain>)
      .def_prop_ro("feature_names", &FeatureNames)
      .def_prop_ro("class_names", &ClassNames)
      .def_prop_ro("objective",
                   [](const Scorer& scorer) { return ToStr(FormatObjective(scorer.model())); })
      .def_prop_ro("num_outputs", [](const Scorer& scorer) { return scorer.model().outputs; })
      .def_prop_ro("num_trees", [](const Scorer& scorer) { return scorer.model().trees.size(); });
}

}  // namespace muster::python
