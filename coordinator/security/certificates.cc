#include "coordinator/security/certificates.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "common/ids.h"
#include "common/secrets.h"
#include "common/status.h"

namespace muster::coordinator {
namespace {

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};
using Buffer = std::unique_ptr<BIO, Freer<BIO_free>>;
using Certificate = std::unique_ptr<X509, Freer<X509_free>>;
using Extension = std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>>;
using IpAddress = std::unique_ptr<ASN1_OCTET_STRING, Freer<ASN1_OCTET_STRING_free>>;
using Key = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;

// By OpenSSL's number and in its configuration syntax.
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr int kValidDays = 5 * 365;

struct Subject {
  Certificate certificate{X509_new()};
  Key key{EVP_EC_gen("P-256")};
};

absl::Status Require(bool succeeded) {
  if (succeeded) return absl::OkStatus();
  return Error(absl::StatusCode::kInternal, "OpenSSL cannot make a certificate: %s",
               ERR_error_string(ERR_get_error(), nullptr));
}

absl::Status Sign(const Subject& subject, const std::string& name, Extensions extensions,
                  const Subject& issuer) {
  X509* const made = subject.certificate.get();
  MUSTER_RETURN_IF_ERROR(Require(
      made != nullptr && subject.key && X509_set_version(made, X509_VERSION_3) &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), RandomId()) &&
      // From yesterday, for hosts whose clocks are behind.
      X509_time_adj_ex(X509_getm_notBefore(made), -1, 0, nullptr) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(made), kValidDays, 0, nullptr) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) &&
      X509_set_issuer_name(made, X509_get_subject_name(issuer.certificate.get())) &&
      X509_set_pubkey(made, subject.key.get())));

  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer.certificate.get(), made, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  for (const auto& [number, value] : extensions) {
    const Extension extension(X509V3_EXT_conf_nid(nullptr, &context, number, value.c_str()));
    MUSTER_RETURN_IF_ERROR(Require(extension && X509_add_ext(made, extension.get(), -1)));
  }
  return Require(X509_sign(made, issuer.key.get(), EVP_sha256()) > 0);
}

std::string TextOf(const Buffer& buffer) {
  char* start = nullptr;
  const size_t size = BIO_get_mem_data(buffer.get(), &start);
  return {start, size};
}

absl::StatusOr<Identity> Issue(const Subject& subject, const std::string& name,
                               Extensions extensions, const Subject& issuer) {
  MUSTER_RETURN_IF_ERROR(Sign(subject, name, std::move(extensions), issuer));
  const Buffer certificate(BIO_new(BIO_s_mem()));
  const Buffer key(BIO_new(BIO_s_mem()));
  MUSTER_RETURN_IF_ERROR(Require(PEM_write_bio_X509(certificate.get(), subject.certificate.get()) &&
                                 PEM_write_bio_PrivateKey(key.get(), subject.key.get(), nullptr,
                                                          nullptr, 0, nullptr, nullptr)));
  return Identity{.certificate = TextOf(certificate), .key = TextOf(key)};
}

Extensions LeafFor(const char* purpose) {
  return {{NID_basic_constraints, "critical,CA:FALSE"},
          {NID_key_usage, "critical,digitalSignature"},
          {NID_ext_key_usage, purpose}};
}

absl::StatusOr<std::string> AlternativeName(const std::string& host) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view(".-_*:").find(c) != std::string_view::npos;
  };
  if (!host.empty() && std::ranges::all_of(host, allowed)) {
    if (IpAddress(a2i_IPADDRESS(host.c_str()))) return "IP:" + host;
    if (host.find(':') == host.npos) return "DNS:" + host;
  }
  return InvalidArgument("'%s' is not a host's name or address", host);
}

Buffer Over(const std::string& text) { return Buffer(BIO_new_mem_buf(text.c_str(), -1)); }

absl::StatusOr<Certificate> ReadCertificate(const std::string& path) {
  MUSTER_ASSIGN_OR_RETURN(const std::string text, ReadCredentialFile(path));
  Certificate certificate(PEM_read_bio_X509(Over(text).get(), nullptr, nullptr, nullptr));
  if (!certificate) return InvalidArgument("%s holds no certificate in PEM", path);
  return certificate;
}

}  // namespace

absl::StatusOr<StarterCertificates> MakeCertificates(const std::vector<std::string>& hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    MUSTER_ASSIGN_OR_RETURN(names.emplace_back(), AlternativeName(host));
  }
  Extensions server = LeafFor("serverAuth");
  server.emplace_back(NID_subject_alt_name, absl::StrJoin(names, ","));

  const Subject authority;
  StarterCertificates made;
  MUSTER_ASSIGN_OR_RETURN(const Identity root,
                          Issue(authority, "Muster authority " + NewJobId(),
                                {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                 {NID_key_usage, "critical,keyCertSign"}},
                                authority));
  made.authority = root.certificate;
  MUSTER_ASSIGN_OR_RETURN(made.server, Issue({}, "Muster coordinator", server, authority));
  MUSTER_ASSIGN_OR_RETURN(made.client,
                          Issue({}, "Muster client", LeafFor("clientAuth"), authority));
  return made;
}

absl::Status CheckCertificateFile(const std::string& path) {
  return ReadCertificate(path).status();
}

absl::Status CheckIdentityFiles(const std::string& certificate_path, const std::string& key_path) {
  MUSTER_ASSIGN_OR_RETURN(const Certificate certificate, ReadCertificate(certificate_path));
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    return InvalidArgument("the certificate in %s has expired", certificate_path);
  }
  MUSTER_ASSIGN_OR_RETURN(const std::string text, ReadCredentialFile(key_path));
  char no_passphrase[] = "";
  const Key key(PEM_read_bio_PrivateKey(Over(text).get(), nullptr, nullptr, no_passphrase));
  if (!key) return InvalidArgument("%s holds no private key in PEM, or it is encrypted", key_path);
  if (X509_check_private_key(certificate.get(), key.get()) == 1) return absl::OkStatus();
  return InvalidArgument("%s is not the key of %s", key_path, certificate_path);
}

}  // namespace muster::coordinator
