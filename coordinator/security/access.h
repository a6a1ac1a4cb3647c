// Who may call what. See docs/security.md.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace muster {
namespace v1 {
class ClusterStatus;
class Registration;
}  // namespace v1

namespace coordinator {

// What a token allows. Each check gives PERMISSION_DENIED or OK.
struct Grant {
  enum class Role { kAdmin, kWorker, kMember, kViewer };

  // Jobs and checks, which may take any worker.
  absl::Status MayUseCluster() const;
  absl::Status MayManage(const std::string& world) const;
  absl::Status MayWork() const;
  absl::Status MayRegister(const v1::Registration& registration) const;
  absl::Status MayGetStatus() const;
  // All of the status, and not only some worlds.
  absl::Status MaySeeCluster() const;
  // Leaves in `status` what the token may see.
  void Filter(v1::ClusterStatus& status) const;

  bool operator==(const Grant&) const = default;

  Role role = Role::kAdmin;
  // Names, or prefixes that end in '*'. Empty for a token that is not confined.
  std::vector<std::string> worlds;
};

// The tokens that a coordinator accepts. Only their digests are kept. Not thread-safe.
class Tokens {
 public:
  // From a file with lines of the form TOKEN [ROLE [WORLD,...]].
  static absl::StatusOr<Tokens> Load(const std::string& path);
  // Takes every caller for an administrator.
  static Tokens None();
  // A copy for another thread, which follows the file by itself and logs nothing.
  Tokens Fork() const;

  // `authorization` is the value of that header. The grant expires when its line leaves the file or
  // changes. UNAUTHENTICATED if there is none.
  absl::StatusOr<std::weak_ptr<const Grant>> Authenticate(std::string_view authorization);

  // Takes up a change to the file. One that is missing, empty or wrong changes nothing, and is
  // logged once.
  void Reload();

 private:
  using Digest = std::array<unsigned char, 32>;
  struct Entry {
    Digest digest;
    std::shared_ptr<const Grant> grant;
  };

  absl::Status Read();
  // Takes the same time wherever the digests differ, and whichever matches.
  std::shared_ptr<const Grant> Find(const Digest& digest) const;

  std::string path_;
  bool quiet_ = false;
  Digest file_digest_ = {};
  absl::Status last_read_;
  std::vector<Entry> entries_;
  std::shared_ptr<const Grant> everyone_;
};

}  // namespace coordinator
}  // namespace muster
