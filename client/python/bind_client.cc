// A coordinator's jobs.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "client/cluster/cluster_client.h"
#include "client/cluster/device_kind.h"
#include "client/job/job_spec.h"
#include "client/output/json_output.h"
#include "client/python/bindings.h"
#include "client/python/errors.h"
#include "client/python/long_call.h"
#include "client/python/settings.h"
#include "common/status.h"
#include "proto/status_words.h"

namespace muster::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

// `ask` takes a client that Ctrl-C stops, and returns a StatusOr.
template <typename Ask>
auto Interruptibly(const ClusterClient& client, const Ask& ask) {
  std::invoke_result_t<Ask, ClusterClient> answer;
  LongCall::Run([&](LongCall& call) {
    answer = ask(client.StoppedBy(call.stop()));
    return InPythonTerms(answer.status());
  });
  return *std::move(answer);
}

ClusterClient Connect(const std::string& address, const std::string& token_file,
                      const std::string& tls_ca, const std::string& tls_cert,
                      const std::string& tls_key, bool insecure) {
  Contact contact{.credentials = {token_file, tls_ca, tls_cert, tls_key, insecure}};
  if (!address.empty()) contact.address = address;
  absl::StatusOr<ClusterClient> client;
  LongCall::Run([&](LongCall&) {
    client = ClusterClient::Connect(contact);
    return InPythonTerms(client.status());
  });
  return *std::move(client);
}

struct Submission {
  std::string id;
  int workers = 0;
  int min_workers = 1;
  std::optional<std::string> mesh;
};

absl::StatusOr<v1::JobSpec> SpecOf(const GivenParams& given, const DataSource& source,
                                   const std::string& input_model, const Submission& submission) {
  MUSTER_ASSIGN_OR_RETURN(const Settings settings, ParseSettings(given));
  MUSTER_ASSIGN_OR_RETURN(const v1::DeviceKind kind,
                          DeviceKindOf(settings.device.value_or(DeviceChoice())));
  MUSTER_ASSIGN_OR_RETURN(v1::JobSpec spec, MakeJobSpec({{.data = source.train,
                                                          .valid = source.valid,
                                                          .label = source.label,
                                                          .weight = source.weight,
                                                          .ignore = source.ignore,
                                                          .categorical = source.categorical,
                                                          .query = source.query,
                                                          .input_model = input_model,
                                                          .id = submission.id,
                                                          .workers = submission.workers,
                                                          .min_workers = submission.min_workers,
                                                          .mesh = submission.mesh,
                                                          .threads = settings.threads},
                                                         settings.values}));
  spec.set_device(kind);
  return spec;
}

// The job's id, and whether it had ended before this call.
std::pair<std::string, bool> Submit(const ClusterClient& client, const GivenParams& params,
                                    const DataSource& source, const std::string& input_model,
                                    const std::string& id, int workers, int min_workers,
                                    const std::optional<std::string>& mesh) {
  const v1::Job job =
      Interruptibly(client, [&](const ClusterClient& own) -> absl::StatusOr<v1::Job> {
        MUSTER_ASSIGN_OR_RETURN(const v1::JobSpec spec, SpecOf(params, source, input_model,
                                                               {id, workers, min_workers, mesh}));
        return own.FindOrSubmit(spec);
      });
  return {job.id(), IsFinished(job)};
}

// A list that holds the one job.
std::string AsJson(const v1::Job& job) {
  v1::ClusterStatus status;
  *status.add_jobs() = job;
  return JobsJson(status);
}

// Until the job has ended or `on_change` returns false.
void Watch(const ClusterClient& client, const std::string& id,
           const nb::typed<nb::callable, bool(std::string)>& on_change,
           std::optional<double> timeout) {
  const auto watch = [&](LongCall& call) {
    std::stop_source enough;
    const std::stop_callback forward(call.stop(), [&] { enough.request_stop(); });
    bool wants_more = true;
    const auto report = [&](const v1::Job& job) {
      const auto tell = [&] { wants_more = nb::cast<bool>(on_change(AsJson(job))); };
      if (wants_more) call.CallBack(tell).IgnoreError();
      if (!wants_more) enough.request_stop();
    };
    const absl::Status status = client.StoppedBy(enough.get_token()).Watch(id, report).status();
    if (!wants_more) return absl::OkStatus();
    return status.ok() ? call.status() : status;
  };
  LongCall::Run(watch, timeout);
}

void Cancel(const ClusterClient& client, const std::string& id) {
  Interruptibly(client, [&](const ClusterClient& own) { return own.Cancel(id); });
}

nb::bytes FetchModel(const ClusterClient& client, const std::string& id) {
  const std::string text =
      Interruptibly(client, [&](const ClusterClient& own) { return own.FetchModel(id); });
  return nb::bytes(text.data(), text.size());
}

std::string Status(const ClusterClient& client) {
  return StatusJson(
      Interruptibly(client, [](const ClusterClient& own) { return own.GetStatus(); }));
}

}  // namespace

void BindClient(nb::module_& module) {
  nb::class_<ClusterClient>(module, "Client", "A connection to a coordinator. It answers in JSON.")
      .def_static("connect", &Connect, "address"_a, "token_file"_a, "tls_ca"_a, "tls_cert"_a,
                  "tls_key"_a, "insecure"_a)
      .def("submit", &Submit, "params"_a, "source"_a, "input_model"_a, "id"_a, "workers"_a,
           "min_workers"_a, "mesh"_a)
      .def("watch", &Watch, "id"_a, "on_change"_a, "timeout"_a)
      .def("cancel", &Cancel, "id"_a)
      .def("fetch_model", &FetchModel, "id"_a)
      .def("status", &Status);
}

}  // namespace muster::python
