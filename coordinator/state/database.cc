#include "coordinator/state/database.h"

#include <fcntl.h>

#include <cerrno>
#include <filesystem>

#include <sqlite3.h>

#include "common/file_descriptor.h"
#include "common/status.h"

namespace muster::coordinator {
namespace {

constexpr int kFormatVersion = 1;

// coordinator/state/journal.h lists the kinds.
constexpr char kSchema[] =
    "CREATE TABLE records (kind INTEGER NOT NULL, owner INTEGER NOT NULL, key BLOB NOT NULL,"
    " value BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (kind, owner, key))";

// Models tell much about their data, so the file is its owner's alone.
absl::StatusOr<std::string> CreateFileIn(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create the folder " + folder);
  std::string path = std::filesystem::absolute(folder) / "state.db";
  const FileDescriptor file(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
  if (!file.valid() && errno != EEXIST) return absl::ErrnoToStatus(errno, "cannot create " + path);
  return path;
}

int Bind(sqlite3_stmt* statement, int position, const Database::Value& value) {
  if (const auto* bytes = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_blob64(statement, position, bytes->data(), bytes->size(), SQLITE_STATIC);
  }
  return sqlite3_bind_int64(statement, position, std::get<int64_t>(value));
}

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Database::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, bytes + sqlite3_column_bytes(statement_, column)};
}

absl::StatusOr<Database> Database::Open(const std::string& folder) {
  // SQLite keeps a database with an empty path in memory, and in a nameless file when it grows.
  std::string path;
  if (!folder.empty()) {
    MUSTER_ASSIGN_OR_RETURN(path, CreateFileIn(folder));
  }
  Database database;
  database.name_ = path.empty() ? "the temporary state" : path;
  sqlite3* connection = nullptr;
  const int opened = sqlite3_open(path.c_str(), &connection);
  database.connection_ = {connection, sqlite3_close};
  if (opened != SQLITE_OK) return database.LastError();

  for (const char* setting : {"PRAGMA locking_mode = EXCLUSIVE", "PRAGMA journal_mode = WAL",
                              "PRAGMA synchronous = FULL"}) {
    MUSTER_RETURN_IF_ERROR(database.Run(setting));
  }
  MUSTER_RETURN_IF_ERROR(database.Transact([&] { return database.PrepareTables(); }));
  return database;
}

absl::Status Database::PrepareTables() {
  MUSTER_ASSIGN_OR_RETURN(const int64_t version, QueryInteger("PRAGMA user_version"));
  if (version == kFormatVersion) return CheckIntegrity();
  if (version != 0) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "%s has format %d, and this version of Muster reads format %d", name_, version,
                 kFormatVersion);
  }
  MUSTER_RETURN_IF_ERROR(Run(kSchema));
  return Run(absl::StrFormat("PRAGMA user_version = %d", kFormatVersion).c_str());
}

absl::Status Database::CheckIntegrity() {
  std::string verdict;
  MUSTER_RETURN_IF_ERROR(
      Run("PRAGMA integrity_check(1)", {}, [&](const Row& row) { verdict = row.Bytes(0); }));
  return verdict == "ok" ? absl::OkStatus() : Damaged(verdict);
}

absl::Status Database::Damaged(std::string_view detail) const {
  return Error(absl::StatusCode::kDataLoss, "%s is damaged: %s", name_, detail);
}

absl::Status Database::Run(const char* sql, std::initializer_list<Value> values,
                           const std::function<void(const Row&)>& on_row) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) {
    return LastError();
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int position = 0;
  for (const Value& value : values) {
    if (Bind(statement, ++position, value) != SQLITE_OK) return LastError();
  }
  int outcome = SQLITE_OK;
  while ((outcome = sqlite3_step(statement)) == SQLITE_ROW) {
    if (on_row) on_row(Row(statement));
  }
  return outcome == SQLITE_DONE ? absl::OkStatus() : LastError();
}

absl::StatusOr<int64_t> Database::QueryInteger(const char* sql,
                                               std::initializer_list<Value> values) {
  int64_t result = 0;
  MUSTER_RETURN_IF_ERROR(Run(sql, values, [&](const Row& row) { result = row.Integer(0); }));
  return result;
}

absl::Status Database::Transact(const std::function<absl::Status()>& body) {
  MUSTER_RETURN_IF_ERROR(Run("BEGIN EXCLUSIVE"));
  absl::Status status = body();
  if (status.ok()) status = Run("COMMIT");
  // After some errors SQLite has rolled back already.
  if (!status.ok()) Run("ROLLBACK").IgnoreError();
  return status;
}

absl::Status Database::LastError() const {
  const int code = sqlite3_errcode(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    return Damaged(sqlite3_errmsg(connection_.get()));
  }
  if (code == SQLITE_BUSY) {
    return Error(absl::StatusCode::kFailedPrecondition, "%s is in use by another coordinator",
                 name_);
  }
  return Error(absl::StatusCode::kInternal, "%s: %s", name_, sqlite3_errmsg(connection_.get()));
}

}  // namespace muster::coordinator
