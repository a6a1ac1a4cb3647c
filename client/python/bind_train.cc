#include <tuple>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "client/python/bindings.h"
#include "client/python/dist/membership.h"
#include "client/python/long_call.h"
#include "client/python/scorer.h"
#include "client/python/text.h"
#include "client/python/training.h"
#include "common/status.h"
#include "worker/data/memory/memory_table.h"

namespace muster::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

using Metrics = std::vector<std::pair<std::string, double>>;
using History = std::vector<std::pair<int, Metrics>>;  // Of the rounds that were evaluated.

Metrics AsPairs(const std::vector<MetricValue>& values) {
  Metrics pairs;
  for (const MetricValue& value : values) pairs.emplace_back(value.name, value.value);
  return pairs;
}

// The model, its metrics, their history, and notes.
using Outcome = std::tuple<std::unique_ptr<Scorer>, Metrics, History, std::vector<nb::str>>;

Outcome TrainModel(const GivenParams& params, DataSource source,
                   std::vector<const MemoryTable*> tables, const Scorer* base,
                   const GroupHandle* group,
                   const std::optional<nb::typed<nb::callable, void(int, Metrics)>>& callback) {
  source.tables = std::move(tables);
  Training training{params, std::move(source), base != nullptr ? &base->model() : nullptr};
  if (group != nullptr) training.ranks = {&group->membership->world(), group->part};
  History history;
  Trained trained;
  std::unique_ptr<Scorer> scorer;
  const LongCall::Work work = [&](LongCall& call) -> absl::Status {
    training.stop = call.stop();
    training.on_round = [&](const RoundReport& report) {
      const Metrics metrics = AsPairs(report.metrics);
      if (!metrics.empty()) history.emplace_back(report.round, metrics);
      return callback ? call.CallBack([&] { (*callback)(report.round, metrics); }) : call.status();
    };
    absl::StatusOr<Trained> result = TrainHere(training);
    MUSTER_RETURN_IF_ERROR(InPythonTerms(result.status()));
    trained = *std::move(result);
    scorer = std::make_unique<Scorer>(std::move(trained.result.model));
    return absl::OkStatus();
  };
  if (group == nullptr) {
    LongCall::Run(work);
  } else {
    // That keeps other threads off the world, and lets Ctrl-C end a wait for ranks that never come.
    group->membership->WaitAlone([&] {
      const nb::gil_scoped_acquire held;
      LongCall::Run(work);
      return absl::OkStatus();
    });
  }
  std::vector<nb::str> notes;
  std::ranges::transform(trained.notes, std::back_inserter(notes), ToStr);
  return {std::move(scorer), AsPairs(trained.result.metrics), std::move(history), std::move(notes)};
}

}  // namespace

void BindTrain(nb::module_& module) {
  nb::class_<DataSource>(module, "Source", "Any files to read, and the roles of columns.")
      .def(nb::init<>())
      .def_rw("train", &DataSource::train)
      .def_rw("valid", &DataSource::valid)
      .def_rw("label", &DataSource::label)
      .def_rw("weight", &DataSource::weight)
      .def_rw("query", &DataSource::query)
      .def_rw("ignore", &DataSource::ignore)
      .def_rw("categorical", &DataSource::categorical);
  module.def("train", &TrainModel, "params"_a, "source"_a, "tables"_a, "base"_a.none(),
             "group"_a.none(), "callback"_a.none());
}

}  // namespace muster::python
