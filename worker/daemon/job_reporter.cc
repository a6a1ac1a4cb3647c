#include "worker/daemon/job_reporter.h"

#include <string>
#include <utility>

#include "common/status.h"
#include "proto/convert.h"

namespace muster {
namespace {

constexpr Duration kProgressInterval = std::chrono::milliseconds(100);
constexpr size_t kChunkBytes = 1 << 20;

}  // namespace

void JobReporter::PostProgress(const v1::Progress& progress) {
  const Instant now = Now();
  if (now < next_progress_) return;
  next_progress_ = now + kProgressInterval;
  v1::Request request;
  *request.mutable_progress() = progress;
  session_.Post(epoch_, std::move(request));
}

absl::Status JobReporter::SendResult(const v1::Progress& progress, std::string_view model) {
  v1::Request request;
  for (size_t offset = 0; offset < model.size(); offset += kChunkBytes) {
    request.mutable_model_chunk()->set_offset(offset);
    request.mutable_model_chunk()->set_data(std::string(model.substr(offset, kChunkBytes)));
    MUSTER_RETURN_IF_ERROR(Send(request));
  }
  *request.mutable_result()->mutable_progress() = progress;
  request.mutable_result()->set_model_size(model.size());
  return Send(request);
}

void JobReporter::SendFailure(const absl::Status& error) {
  v1::Request request;
  *request.mutable_failure() = ToProto(error);
  Send(request).IgnoreError();
}

absl::Status JobReporter::Send(v1::Request request) {
  return session_.Call(epoch_, std::move(request), absl::InfiniteDuration()).status();
}

}  // namespace muster
