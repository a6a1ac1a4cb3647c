// Text compressed with gzip, zstd or bzip2.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "worker/data/arrow/interface.h"
#include "worker/data/files/input_file.h"
#include "worker/data/files/spool.h"

namespace muster {

// A compressed stream can only be read from its start, but a table is read in blocks, by several
// threads and more than once. So the text is written to a spool when more than its start is wanted.
// Safe from several threads at once.
class CompressedText {
 public:
  using Interrupted = std::function<absl::Status()>;

  // Null if the file's first bytes are not those of a compressed one.
  static absl::StatusOr<std::shared_ptr<CompressedText>> Open(const InputFile& file,
                                                              std::shared_ptr<Spool> spool,
                                                              Interrupted interrupted);

  CompressedText(InputFile stored, arrow_module::Codec codec, std::shared_ptr<Spool> spool,
                 Interrupted interrupted);

  // Returns the size of the text. Only the first call takes time.
  absl::StatusOr<int64_t> Decompress();

  // OUT_OF_RANGE if the text ends first.
  absl::Status Read(int64_t offset, std::span<char> bytes);

 private:
  absl::StatusOr<int64_t> WriteToSpool();

  InputFile stored_;
  arrow_module::Codec codec_;
  std::shared_ptr<Spool> spool_;
  Interrupted interrupted_;
  std::mutex mutex_;
  std::optional<absl::StatusOr<int64_t>> size_;  // Once it is set, nothing changes.
  std::vector<int64_t> extents_;                 // Where the pieces of the text are in the spool.
};

}  // namespace muster
