#include "coordinator/http/tls_context.h"

#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/status.h"

namespace muster::coordinator {
namespace {

absl::Status Require(bool succeeded, const std::string& path) {
  if (succeeded) return absl::OkStatus();
  absl::Status error = InvalidArgument("OpenSSL cannot use %s: %s", path,
                                       ERR_error_string(ERR_get_error(), nullptr));
  ERR_clear_error();
  return error;
}

}  // namespace

absl::StatusOr<TlsContext> TlsContext::Load(const Security& security) {
  TlsContext tls;
  tls.security_ = security;
  MUSTER_RETURN_IF_ERROR(tls.Read());
  return tls;
}

SSL* TlsContext::NewSession() {
  if (Now() >= next_read_) Read().IgnoreError();
  return SSL_new(context_.get());
}

absl::Status TlsContext::Read() {
  next_read_ = Now() + kReloadInterval;
  std::shared_ptr<SSL_CTX> fresh(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* const context = fresh.get();
  const auto& [tokens, certificate, key, authority, insecure] = security_;
  MUSTER_RETURN_IF_ERROR(Require(
      context != nullptr && SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) == 1,
      certificate));
  // By default, OpenSSL would ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  MUSTER_RETURN_IF_ERROR(
      Require(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                  SSL_CTX_check_private_key(context) == 1,
              key));
  if (!authority.empty()) {
    MUSTER_RETURN_IF_ERROR(
        Require(SSL_CTX_load_verify_file(context, authority.c_str()) == 1, authority));
    // Tells a browser which of its certificates to offer.
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(authority.c_str()));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // No session is resumed, so every connection's certificate is checked.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  context_ = std::move(fresh);
  return absl::OkStatus();
}

}  // namespace muster::coordinator
