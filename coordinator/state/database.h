#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include <absl/status/statusor.h>

struct sqlite3;
struct sqlite3_stmt;

namespace muster::coordinator {

// The coordinator's SQLite file, which no other process can open meanwhile. A change is on disk
// when its call returns. Errors are INTERNAL or DATA_LOSS, and name the file. Not thread-safe.
class Database {
 public:
  // Strings are stored as blobs.
  using Value = std::variant<int64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // Creates the folder and the tables where needed. With no folder, the state is temporary.
  // FAILED_PRECONDITION: another coordinator has the folder, or its format is not this version's.
  static absl::StatusOr<Database> Open(const std::string& folder);

  // Runs one statement with `values` for its question marks.
  absl::Status Run(const char* sql, std::initializer_list<Value> values = {},
                   const std::function<void(const Row&)>& on_row = nullptr);
  // The single integer that a query yields.
  absl::StatusOr<int64_t> QueryInteger(const char* sql, std::initializer_list<Value> values = {});
  // Keeps all of the changes that `body` makes, or none if it fails.
  absl::Status Transact(const std::function<absl::Status()>& body);

  absl::Status Damaged(std::string_view detail) const;

 private:
  Database() = default;
  absl::Status PrepareTables();
  absl::Status CheckIntegrity();
  absl::Status LastError() const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, nullptr};
};

}  // namespace muster::coordinator
