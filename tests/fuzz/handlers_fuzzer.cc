// Sequences of calls to the coordinator's request handlers, from members and clients. Requests are
// filled in by reflection, so that a new field is covered as soon as it exists.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "coordinator/coordinator.h"

namespace muster::coordinator {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Makes values from the fuzzer's bytes, and zeros once they run out. Most are small or familiar, so
// that one request refers to what another has made.
class Input {
 public:
  explicit Input(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool empty() const { return bytes_.empty(); }

  uint8_t Byte() {
    if (empty()) return 0;
    return std::exchange(bytes_, bytes_.subspan(1)).front();
  }

  template <typename Request>
  Request Make() {
    Request request;
    Fill(request);
    return request;
  }

 private:
  template <typename T>
  T Number() {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 8> edges = {
        Limits::max(), Limits::lowest(), Limits::quiet_NaN(), T(-1), T(-2), 1024, 1 << 16, 1 << 30};
    const uint8_t choice = Byte();
    if (choice < 192) return choice % 6;
    return choice < 224 ? Byte() : edges[choice % edges.size()];
  }

  std::string Text() {
    constexpr std::array kWords = {"w",          "world", "g",   "g.0",      "p", "j",
                                   "/d",         "2",     "2x1", "a=-1,b=2", "a", "[0]",
                                   "[[1], [0]]", "-1",    "",    "abcdefgh"};
    const uint8_t choice = Byte();
    if (choice < 224) return kWords[choice % kWords.size()];
    if (choice == 255) return std::string(Byte() * 32, 'x');
    std::string text(choice - 224, '\0');
    for (char& c : text) c = static_cast<char>(Byte() & 0x7f);  // gRPC lets only UTF-8 through.
    return text;
  }

  void Fill(Message& message) {
    const auto& type = *message.GetDescriptor();
    for (int i = 0; i < type.field_count(); ++i) {
      const Field* const field = type.field(i);
      if (field->containing_oneof() != nullptr) continue;
      for (int count = Byte() % (field->is_repeated() ? 5 : 2); count > 0; --count)
        Put(message, field);
    }
    for (int i = 0; i < type.oneof_decl_count(); ++i) {
      const auto& choices = *type.oneof_decl(i);
      const int choice = Byte() % (choices.field_count() + 1);
      if (choice > 0) Put(message, choices.field(choice - 1));
    }
  }

  void Put(Message& message, const Field* field) {
    using R = google::protobuf::Reflection;
    const R& access = *message.GetReflection();
    const auto put = [&](auto add, auto set, auto value) {
      (access.*(field->is_repeated() ? add : set))(&message, field, std::move(value));
    };
    switch (field->cpp_type()) {
      case Field::CPPTYPE_INT32:
        return put(&R::AddInt32, &R::SetInt32, Number<int32_t>());
      case Field::CPPTYPE_INT64:
        return put(&R::AddInt64, &R::SetInt64, Number<int64_t>());
      case Field::CPPTYPE_UINT32:
        return put(&R::AddUInt32, &R::SetUInt32, Number<uint32_t>());
      case Field::CPPTYPE_UINT64:
        return put(&R::AddUInt64, &R::SetUInt64, Number<uint64_t>());
      case Field::CPPTYPE_DOUBLE:
        return put(&R::AddDouble, &R::SetDouble, Number<double>());
      case Field::CPPTYPE_FLOAT:
        return put(&R::AddFloat, &R::SetFloat, Number<float>());
      case Field::CPPTYPE_BOOL:
        return put(&R::AddBool, &R::SetBool, Byte() % 2 == 1);
      case Field::CPPTYPE_ENUM:
        return put(&R::AddEnumValue, &R::SetEnumValue, Byte() % 13 - 1);
      case Field::CPPTYPE_STRING:
        return put(&R::AddString, &R::SetString, Text());
      case Field::CPPTYPE_MESSAGE:
        return Fill(field->is_repeated() ? *access.AddMessage(&message, field)
                                         : *access.MutableMessage(&message, field));
    }
  }

  std::span<const uint8_t> bytes_;
};

struct Link final : MemberLink {
  void Send(v1::Event event) override {
    if (event.has_epoch_start()) epoch = event.epoch_start().epoch();
    if (event.has_task()) task = event.task().id();
  }
  void Close(const absl::Status&) override {}

  uint64_t epoch = 0;
  uint64_t task = 0;
};

struct Watcher final : JobWatcher {
  void OnChange(const v1::Job&) override {}
};

// To finish a gRPC call twice is a crash.
auto Once() {
  return [called = std::make_shared<bool>()](const auto&) {
    if (std::exchange(*called, true)) std::abort();
  };
}

// Starts with four workers, two of them reserved as world "w" and one running job "j", and a
// program's world "p" of two.
class Cluster {
 public:
  Cluster() {
    for (int i = 0; i < std::ssize(links_); ++i) Register(i);
    v1::CreateWorldRequest world;
    world.set_name("w");
    world.set_mesh("a=1,b=2");
    core_->CreateWorld(world, Once());
    v1::SubmitJobRequest job;
    job.set_id("j");
    job.mutable_spec()->add_data("/d");
    job.mutable_spec()->set_workers(1);
    if (!core_->SubmitJob(job).ok() || !core_->WatchJob("j", watcher_).ok()) std::abort();
  }

  void Step(Input& in) {
    const uint8_t action = in.Byte() % 24;
    const int member = in.Byte() % std::ssize(links_);
    switch (action) {
      case 0:
        return Register(member);
      case 1:
        return core_->Detach(links_[member]);
      case 2:
        return core_->ReportExit(in.Make<v1::ReportExitRequest>());
      case 3:
        now_ += in.Byte() * std::chrono::milliseconds(10);
        return core_->Tick();
      case 4:
        return core_->SubmitJob(in.Make<v1::SubmitJobRequest>()).IgnoreError();
      case 5:
        return core_->CancelJob(in.Make<v1::JobRequest>().id()).IgnoreError();
      case 6:
        return core_->WatchJob(in.Make<v1::JobRequest>().id(), watcher_).IgnoreError();
      case 7:
        return core_->ReadModel(in.Make<v1::JobRequest>().id(), 0).IgnoreError();
      case 8:
        core_->GetStatus();
        return core_->GetWorld(in.Make<v1::WorldRequest>().world()).IgnoreError();
      case 9:
        return core_->CreateWorld(in.Make<v1::CreateWorldRequest>(), Once());
      case 10:
        return core_->DestroyWorld(in.Make<v1::WorldRequest>().world()).IgnoreError();
      case 11:
        return core_->CreateGroups(in.Make<v1::CreateGroupsRequest>()).IgnoreError();
      case 12:
        return core_->DestroyGroup(in.Make<v1::GroupRequest>(), Once());
      case 13:
        return core_->LookUpRank(in.Make<v1::LookUpRankRequest>()).IgnoreError();
      case 14:
        return core_->RunCollective(in.Make<v1::RunCollectiveRequest>(), Once());
      case 15:
        core_->Check(in.Make<v1::CheckRequest>(), Once());
        return;
      case 16:
        return core_->Receive(links_[member], in.Make<v1::Request>());
      default:
        return SendInEpoch(links_[member], in.Make<v1::Request>());
    }
  }

 private:
  void Register(int member) {
    constexpr int kWorkers = 4;
    v1::Request request;
    v1::Registration& registration = *request.mutable_registration();
    registration.set_incarnation(member + 1);
    registration.mutable_process()->set_host("h" + std::to_string(member));
    registration.mutable_process()->set_device(v1::DEVICE_KIND_CPU);
    if (member < kWorkers) {
      registration.mutable_worker();
    } else {
      registration.mutable_join()->set_world("p");
      registration.mutable_join()->set_size(2);
    }
    core_->Receive(links_[member], request);
  }

  void SendInEpoch(Link& link, v1::Request request) {
    request.set_epoch(link.epoch);
    if (request.has_task_result()) request.mutable_task_result()->set_id(link.task);
    core_->Receive(link, request);
  }

  Instant now_;
  std::array<Link, 6> links_;
  Watcher watcher_;
  std::unique_ptr<Coordinator> core_ =
      Coordinator::Open("", std::chrono::seconds(10), [this] { return now_; }).value();
};

}  // namespace
}  // namespace muster::coordinator

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  muster::coordinator::Cluster cluster;
  for (muster::coordinator::Input input({data, size}); !input.empty();) cluster.Step(input);
  return 0;
}
