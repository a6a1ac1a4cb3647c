#include "coordinator/http/site.h"

#include <arpa/inet.h>

#include <algorithm>
#include <utility>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <google/protobuf/util/json_util.h>

#include "common/printable.h"
#include "common/status.h"
#include "coordinator/coordinator.h"
#include "coordinator/http/metrics.h"
#include "coordinator/http/page.h"
#include "coordinator/server_options.h"

namespace muster::coordinator {
namespace {

// An overview is copied under the coordinator's lock, so it serves all callers for this many times
// as long as that took.
constexpr int kOverviewReuse = 50;
constexpr Duration kOldestOverview = std::chrono::seconds(2);

HttpResponse Content(const char* type, std::string body) {
  return {.headers = {{"Content-Type", absl::StrFormat("%s; charset=utf-8", type)},
                      {"Content-Security-Policy",
                       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                       "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                       "frame-ancestors 'none'; require-trusted-types-for 'script'"},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Cross-Origin-Resource-Policy", "same-origin"},
                      {"Cache-Control", "no-store"}},
          .body = std::move(body)};
}

absl::StatusOr<HttpResponse> Json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  std::string text;
  const auto status = google::protobuf::util::MessageToJsonString(message, &text, options);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return Content("application/json", std::move(text));
}

HttpResponse Refusal(const absl::Status& error) {
  HttpResponse response = Content("text/plain", Printable(std::string(error.message())) + "\n");
  response.code = absl::IsPermissionDenied(error) ? 403 : absl::IsNotFound(error) ? 404 : 500;
  if (absl::IsUnauthenticated(error)) {
    response.code = 401;
    response.headers["WWW-Authenticate"] = R"(Basic realm="Muster")";
  }
  return response;
}

// A browser cannot send a bearer token, but it can ask for a password.
std::string AsBearer(const std::string& authorization) {
  constexpr char kScheme[] = "basic ";
  std::string login;
  if (!absl::StartsWithIgnoreCase(authorization, kScheme) ||
      !absl::Base64Unescape(authorization.substr(std::size(kScheme) - 1), &login)) {
    return authorization;
  }
  return "Bearer " + login.substr(login.find(':') + 1);
}

// Whoever owns any other name can point it at this machine, and so let their web page read the
// port.
absl::Status CheckHost(const std::string& host, const std::string& own_name) {
  in_addr ignored;
  const bool numeric = host.starts_with('[') || inet_pton(AF_INET, host.c_str(), &ignored) == 1;
  if (host.empty() || numeric || absl::EqualsIgnoreCase(host, "localhost") ||
      absl::EqualsIgnoreCase(host, own_name)) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kPermissionDenied,
               "without --tokens, ask for localhost or %s, and not for %s", own_name, host);
}

}  // namespace

HttpResponse Site::operator()(const HttpRequest& request) {
  absl::StatusOr<HttpResponse> response = Answer(request);
  return response.ok() ? *std::move(response) : Refusal(response.status());
}

absl::StatusOr<HttpResponse> Site::Answer(const HttpRequest& request) {
  if (only_name_) MUSTER_RETURN_IF_ERROR(CheckHost(request.host, *only_name_));
  MUSTER_ASSIGN_OR_RETURN(const Grant grant, Admit(request.authorization));
  if (request.path == "/metrics") {
    return Content("text/plain; version=0.0.4", FormatMetrics(*OverviewFor(grant)));
  }
  if (request.path == "/overview") return Json(*OverviewFor(grant));
  if (request.path == "/history") {
    MUSTER_RETURN_IF_ERROR(grant.MaySeeCluster());
    MUSTER_ASSIGN_OR_RETURN(const monitor::History history, coordinator_.GetHistory(request.query));
    return Json(history);
  }
  const std::span<const PageFile> files = PageFiles();
  const auto file =
      std::ranges::find(files, request.path == "/" ? "/index.html" : request.path, &PageFile::path);
  if (file == files.end()) return absl::NotFoundError("there is only / and /metrics");
  return Content(file->type, std::string(file->text));
}

absl::StatusOr<Grant> Site::Admit(const std::string& authorization) {
  if (Now() >= next_reload_) {
    tokens_.Reload();
    next_reload_ = Now() + kReloadInterval;
  }
  const auto pass = tokens_.Authenticate(AsBearer(authorization));
  if (!pass.ok()) {
    return absl::UnauthenticatedError(
        "give a token, as a bearer token or as the password for any user name");
  }
  Grant grant = *pass->lock();
  MUSTER_RETURN_IF_ERROR(grant.MayGetStatus());
  return grant;
}

std::shared_ptr<const monitor::Overview> Site::OverviewFor(const Grant& grant) {
  if (Now() >= overview_expiry_) {
    overview_.reset();
    const Instant start = Now();
    overview_ = std::make_shared<monitor::Overview>(coordinator_.GetOverview());
    overview_expiry_ = Now() + std::min(kOverviewReuse * (Now() - start), kOldestOverview);
  }
  if (grant.MaySeeCluster().ok()) return overview_;
  const auto part = std::make_shared<monitor::Overview>();
  grant.Filter(*part->mutable_status() = overview_->status());
  return part;
}

}  // namespace muster::coordinator
