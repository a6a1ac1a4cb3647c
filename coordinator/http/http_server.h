#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "common/address.h"
#include "coordinator/http/tls_context.h"

namespace muster::coordinator {

struct HttpRequest {
  std::string host;  // Without the port. Empty if the caller names none.
  std::string path;
  std::string query;  // Not decoded.
  std::string authorization;
};

struct HttpResponse {
  int code = 200;
  std::map<std::string, std::string> headers;
  std::string body;
};

// Answers GET and HEAD on a thread of its own, which no slow caller holds up, until it is
// destroyed. Long bodies are compressed for callers that accept gzip. It keeps a few hundred
// connections at most: a further one displaces the one that has been silent longest.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Address& address,
                                                           std::optional<TlsContext> tls,
                                                           Handler handler);
  virtual ~HttpServer() = default;

  // With the port that was bound.
  virtual std::string url() const = 0;
};

}  // namespace muster::coordinator
