#pragma once

#include <memory>

#include <absl/status/statusor.h>
#include <openssl/types.h>

#include "common/clock.h"
#include "coordinator/server_options.h"

namespace muster::coordinator {

// The coordinator's certificate and its demand for a caller's, as OpenSSL takes them.
class TlsContext {
 public:
  static absl::StatusOr<TlsContext> Load(const Security& security);

  // The caller owns it. Follows the files within a second, unless they have become unusable.
  SSL* NewSession();

 private:
  absl::Status Read();

  Security security_;
  std::shared_ptr<SSL_CTX> context_;
  Instant next_read_;
};

}  // namespace muster::coordinator
