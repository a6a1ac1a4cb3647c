// Tokens, and the files that hold secrets. No error shows what a file holds.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "common/file_descriptor.h"

namespace muster {

// 256 random bits, after a prefix by which a stray token can be recognised.
std::string NewToken();
// INVALID_ARGUMENT unless it has 16 to 512 visible ASCII characters.
absl::Status CheckToken(std::string_view token);
// Whether `text` has a token from NewToken, or a private key in PEM.
bool HoldsSecret(std::string_view text);

// All of a file of up to 1 MiB, less a byte-order mark. Any error is INVALID_ARGUMENT.
absl::StatusOr<std::string> ReadCredentialFile(const std::string& path);
// From a file that holds one token.
absl::StatusOr<std::string> ReadToken(const std::string& path);
// Creates a file that only this user can read, whole or not at all. ALREADY_EXISTS if there is one.
absl::Status CreateSecretFile(const std::string& path, std::string_view contents);

// The user's own token guards each of their coordinators that is given no other. Its file is
// `token` in $MUSTER_HOME, which is ~/.muster by default.
std::string OwnTokenPath();
// "" if there is none. Refuses a file that another user owns or could read.
absl::StatusOr<std::string> ReadOwnToken();
// Does nothing if there is one.
absl::Status MakeOwnToken();

// A new token in a file that is on no disk. Only this user's processes can open its path, and only
// while this object lives.
class TransientToken {
 public:
  static absl::StatusOr<TransientToken> Create();

  const std::string& path() const { return path_; }

 private:
  FileDescriptor file_;
  std::string path_;
};

}  // namespace muster
