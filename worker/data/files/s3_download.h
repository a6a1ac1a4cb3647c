#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/data_roots.h"
#include "worker/data/files/s3_store.h"
#include "worker/data/files/spool.h"

namespace muster::s3 {

// Objects that are read like local files. A table is read in small blocks and more than once, but a
// request takes long whatever its size. So objects are fetched in large pieces, each once and only
// near where they are read, and kept in a spool. Thread-safe.
class Download {
 public:
  // `objects` are in the order in which they are likely to be read.
  Download(std::vector<Object> objects, const DataRoots& roots, std::shared_ptr<Spool> spool);

  const std::vector<Object>& objects() const { return objects_; }
  // Null if it is not among them.
  const Object* Find(const std::string& path) const;

  // Both fill `bytes` from `offset` of one of objects(). OUT_OF_RANGE if it has changed.
  absl::Status Read(const Object& object, int64_t offset, std::span<char> bytes);
  // For a header or a footer, which every rank reads of every object: fetches little else.
  absl::Status Peek(const Object& object, int64_t offset, std::span<char> bytes);

 private:
  struct Piece {
    const Object* object;
    int64_t offset;
    int64_t size;
    bool wanted = false;
    std::shared_future<absl::StatusOr<int64_t>> place;  // In the spool. Valid once requested.
  };

  // Pieces that tend to be read one after another.
  struct Sequence {
    std::vector<Piece> pieces;
    int num_wanted = 0;
  };

  absl::Status ReadPiece(Sequence& sequence, size_t index, int64_t skipped, std::span<char> bytes);
  absl::StatusOr<int64_t> Keep(const Piece& piece) const;
  absl::Status Fetch(const Object& object, int64_t offset, std::span<char> bytes) const;

  const std::vector<Object> objects_;
  const DataRoots& roots_;
  const std::shared_ptr<Spool> spool_;
  std::map<std::string_view, const Object*> by_path_;
  std::vector<size_t> first_pieces_;  // Of each object, in `bodies_`.
  std::mutex mutex_;
  // Last, because destroying them waits for the requests that use the members above.
  Sequence heads_;   // The start of each object.
  Sequence bodies_;  // All of each object that is longer than its head.
};

}  // namespace muster::s3
