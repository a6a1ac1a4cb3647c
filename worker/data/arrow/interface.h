// What Muster asks of Apache Arrow. Its libraries take longer to load than a small table takes to
// train on, so they lie behind a module that is loaded when first needed.
//
// The module shares no library with its host but the standard one, and so no Abseil type may cross.
// Failures are thrown as std::exception.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "worker/data/row_set.h"

namespace muster::arrow_module {

// A file's stored bytes, for one thread at a time.
struct Source {
  int64_t size = 0;
  // Returns the reason if it fails.
  std::function<std::optional<std::string>(int64_t offset, std::span<char> bytes)> fill;
};

enum class Codec { kGzip, kZstd, kBzip2 };

class TextStream {
 public:
  virtual ~TextStream() = default;

  // Fills `bytes` unless the text ends first, and returns how many it filled.
  virtual int64_t Read(std::span<char> bytes) = 0;
};

// Takes a column's cells in batches. The functions of a cell are those of TypedCells.
class CellSink {
 public:
  virtual ~CellSink() = default;

  virtual bool keeps_numbers() const = 0;
  virtual bool Keeps(std::span<const double> numbers) const = 0;
  virtual std::optional<double> Number(double number) = 0;
  virtual std::optional<double> Text(std::string_view text) = 0;
  virtual std::optional<double> Time(double seconds) = 0;
  virtual std::optional<double> Days(int64_t days) = 0;
  virtual std::optional<double> Ticks(int64_t ticks, int64_t per_second) = 0;
  // In place of any cell.
  virtual void RefuseType(std::string_view type) = 0;

  // The values of the cells since the last batch.
  virtual void EndBatch(std::span<const double> values, bool holds_times) = 0;
};

// Safe from several threads at once.
class ParquetReader {
 public:
  struct Field {
    std::string name;
    bool is_nested = false;
  };

  virtual ~ParquetReader() = default;

  virtual std::vector<Field> Fields() const = 0;
  virtual std::vector<int64_t> RowsByGroup() const = 0;

  // Decodes some rows of a field that is not nested, in the group whose first row is `first_row`.
  // Stops at a row that `cells` refuses, and returns that row.
  virtual std::optional<int64_t> Decode(Source source, int group, int field, int64_t first_row,
                                        const RowSet& rows, CellSink& cells) const = 0;
};

class NoSuchObject : public std::runtime_error {
 public:
  NoSuchObject() : std::runtime_error("no such object") {}
};

// The object appears at Commit, or else not at all.
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;

  virtual void Append(std::string_view bytes) = 0;
  virtual void Commit() = 0;
};

// One S3 bucket. A key starts with the bucket's name. Safe from several threads at once.
class Bucket {
 public:
  struct Head {
    int64_t size = 0;
    std::string tag;
    std::string modified;  // As in RFC 3339.
  };
  struct Entry {
    std::string key;
    bool is_folder = false;
  };

  virtual ~Bucket() = default;

  virtual Head Describe(const std::string& key) const = 0;
  virtual std::vector<Entry> List(const std::string& folder) const = 0;
  // False if the store does not say.
  virtual bool IsFolder(const std::string& key) const = 0;
  // For an object of `size` bytes. Returns how many it filled.
  virtual int64_t Read(const std::string& key, int64_t size, int64_t offset,
                       std::span<char> bytes) const = 0;
  virtual std::unique_ptr<ObjectWriter> Write(const std::string& key) const = 0;
};

// The module exports one of these, by the name kEntriesSymbol.
struct Entries {
  std::unique_ptr<TextStream> (*decompress)(Source source, Codec codec);
  std::unique_ptr<ParquetReader> (*open_parquet)(Source source);
  // The bucket of an address such as s3://name, which lasts as long as the process.
  const Bucket& (*find_bucket)(const std::string& address);
};

inline constexpr char kEntriesSymbol[] = "muster_arrow_entries";

}  // namespace muster::arrow_module
