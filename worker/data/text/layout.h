// Working out how a text file is written from its first lines.
#pragma once

#include <cstdint>
#include <string_view>

#include <absl/status/statusor.h>

#include "worker/data/formats/table_file.h"
#include "worker/data/text/records.h"

namespace muster {

struct TextLayout {
  Dialect dialect;
  Header header;
  // Where the rows start, after any byte-order mark, titles and header.
  int64_t data_offset = 0;
  int64_t data_line = 1;
};

// `head` is the start of the file, and may stop anywhere unless it is the whole file.
absl::StatusOr<TextLayout> DetectLayout(std::string_view head, bool is_whole_file,
                                        const FileOptions& options);

}  // namespace muster
