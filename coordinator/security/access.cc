#include "coordinator/security/access.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "common/ids.h"
#include "common/log.h"
#include "common/secrets.h"
#include "common/status.h"
#include "proto/coordinator.pb.h"

namespace muster::coordinator {
namespace {

using Role = Grant::Role;

constexpr auto kRoleNames =
    std::to_array<std::string_view>({"admin", "worker", "member", "viewer"});
constexpr size_t kMaxTokens = 1024;

absl::Status Require(bool allowed, const Grant& grant, std::string_view action) {
  if (allowed) return absl::OkStatus();
  return Error(absl::StatusCode::kPermissionDenied, "this %s token%s cannot %s",
               kRoleNames[static_cast<int>(grant.role)],
               grant.worlds.empty() ? "" : " is confined to named worlds, and", action);
}

bool Covers(const Grant& grant, std::string_view world) {
  return grant.worlds.empty() || std::ranges::any_of(grant.worlds, [&](std::string_view name) {
           return name.ends_with('*') ? world.starts_with(name.substr(0, name.size() - 1))
                                      : world == name;
         });
}

// From the words after a token. An error quotes none of them: one may be a misplaced token.
absl::StatusOr<Grant> ParseGrant(std::span<const std::string> words) {
  Grant grant;
  if (words.empty()) return grant;
  const auto* const role = std::ranges::find(kRoleNames, words[0]);
  if (role == kRoleNames.end() || words.size() > 2) {
    return InvalidArgument("expected TOKEN [admin|worker|member|viewer [WORLD,...]]");
  }
  grant.role = static_cast<Role>(role - kRoleNames.begin());
  if (words.size() == 1) return grant;
  if (grant.role == Role::kWorker) return InvalidArgument("a worker serves all worlds");
  grant.worlds = absl::StrSplit(words[1], ',');
  for (const std::string& world : grant.worlds) {
    if (!CheckName("", std::string(absl::StripSuffix(world, "*"))).ok()) {
      return InvalidArgument("a world is given by its name, or by a prefix and '*'");
    }
  }
  return grant;
}

auto DigestOf(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

// Adds nothing for a blank line or a comment.
absl::Status ParseLine(const std::string& line, std::map<std::string, Grant>& grants) {
  const std::vector<std::string> words =
      absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
  const std::span fields(words.begin(), std::ranges::find(words, '#', [](const std::string& word) {
                           return word.front();
                         }));
  if (fields.empty()) return absl::OkStatus();
  MUSTER_RETURN_IF_ERROR(CheckToken(fields[0]));
  MUSTER_ASSIGN_OR_RETURN(Grant grant, ParseGrant(fields.subspan(1)));
  if (grants.emplace(fields[0], std::move(grant)).second) return absl::OkStatus();
  return InvalidArgument("the token is on an earlier line too");
}

}  // namespace

absl::Status Grant::MayUseCluster() const {
  return Require(role == Role::kAdmin && worlds.empty(), *this, "use jobs or run checks");
}

absl::Status Grant::MayManage(const std::string& world) const {
  return Require(role == Role::kAdmin && Covers(*this, world), *this, "manage that world");
}

absl::Status Grant::MayWork() const {
  return Require((role == Role::kAdmin || role == Role::kWorker) && worlds.empty(), *this,
                 "run a worker");
}

absl::Status Grant::MayRegister(const v1::Registration& registration) const {
  if (!registration.has_join()) return MayWork();
  return Require(
      (role == Role::kAdmin || role == Role::kMember) && Covers(*this, registration.join().world()),
      *this, "join that world");
}

absl::Status Grant::MayGetStatus() const {
  return Require(role == Role::kAdmin || role == Role::kViewer, *this, "read the status");
}

absl::Status Grant::MaySeeCluster() const {
  return Require(MayGetStatus().ok() && worlds.empty(), *this, "see jobs or workers");
}

void Grant::Filter(v1::ClusterStatus& status) const {
  if (worlds.empty()) return;
  v1::ClusterStatus visible;
  for (const v1::ClusterStatus::World& world : status.worlds()) {
    if (Covers(*this, world.name())) *visible.add_worlds() = world;
  }
  status = std::move(visible);
}

absl::StatusOr<Tokens> Tokens::Load(const std::string& path) {
  Tokens tokens;
  tokens.path_ = path;
  MUSTER_RETURN_IF_ERROR(tokens.Read());
  return tokens;
}

Tokens Tokens::None() {
  Tokens tokens;
  tokens.everyone_ = std::make_shared<Grant>();
  return tokens;
}

Tokens Tokens::Fork() const {
  Tokens copy = *this;
  copy.quiet_ = true;
  // A shared grant would not expire until both had let go of it.
  for (Entry& entry : copy.entries_) entry.grant = std::make_shared<Grant>(*entry.grant);
  return copy;
}

absl::StatusOr<std::weak_ptr<const Grant>> Tokens::Authenticate(std::string_view authorization) {
  constexpr char kScheme[] = "bearer ";
  if (everyone_) return everyone_;
  if (!absl::StartsWithIgnoreCase(std::string(authorization), kScheme)) {
    return absl::UnauthenticatedError("the call carries no bearer token: give --token-file");
  }
  const Digest digest = DigestOf(authorization.substr(std::size(kScheme) - 1));
  if (auto grant = Find(digest)) return grant;
  Reload();  // The token may have been added a moment ago.
  if (auto grant = Find(digest)) return grant;
  return absl::UnauthenticatedError("the coordinator does not know this token: see --token-file");
}

std::shared_ptr<const Grant> Tokens::Find(const Digest& digest) const {
  std::shared_ptr<const Grant> found;
  for (const Entry& entry : entries_) {
    if (CRYPTO_memcmp(entry.digest.data(), digest.data(), digest.size()) == 0) found = entry.grant;
  }
  return found;
}

void Tokens::Reload() {
  if (everyone_) return;
  const absl::Status status = Read();
  if (std::exchange(last_read_, status) == status || status.ok() || quiet_) return;
  Log("the tokens stay as they were: %s", status.message());
}

absl::Status Tokens::Read() {
  MUSTER_ASSIGN_OR_RETURN(const std::string text, ReadCredentialFile(path_));
  const Digest file_digest = DigestOf(text);
  if (file_digest == file_digest_) return absl::OkStatus();

  std::map<std::string, Grant> grants;
  int number = 0;
  for (const auto line : absl::StrSplit(text, '\n')) {
    MUSTER_RETURN_IF_ERROR(Annotate(ParseLine(std::string(line), grants),
                                    absl::StrFormat("%s, line %d", path_, ++number)));
  }
  if (grants.empty() || grants.size() > kMaxTokens) {
    return InvalidArgument("%s must hold 1 to %d tokens", path_, kMaxTokens);
  }
  std::vector<Entry> entries;
  for (const auto& [token, grant] : grants) {
    const Digest digest = DigestOf(token);
    const std::shared_ptr<const Grant> old = Find(digest);
    entries.push_back({digest, old && *old == grant ? old : std::make_shared<Grant>(grant)});
  }
  if (!entries_.empty() && !quiet_) Log("read %d tokens from %s", entries.size(), path_);
  entries_ = std::move(entries);
  file_digest_ = file_digest;
  return absl::OkStatus();
}

}  // namespace muster::coordinator
