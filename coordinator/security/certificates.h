// X.509 certificates, in PEM.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace muster::coordinator {

struct Identity {
  std::string certificate;
  std::string key;
};

struct StarterCertificates {
  std::string authority;  // Its key is thrown away, so it can vouch for no one else.
  Identity server;
  Identity client;
};

// The server's certificate is valid for `hosts`, which are names or numeric addresses.
absl::StatusOr<StarterCertificates> MakeCertificates(const std::vector<std::string>& hosts);

// INVALID_ARGUMENT unless the file has a certificate.
absl::Status CheckCertificateFile(const std::string& path);
// Also if that has expired, or the key is not its own or has a passphrase.
absl::Status CheckIdentityFiles(const std::string& certificate_path, const std::string& key_path);

}  // namespace muster::coordinator
