#pragma once

#include <string>
#include <utility>
#include <vector>

#include "worker/data/formats/table_file.h"

namespace muster {

// A file whose blocks are known without a scan.
class ListedFile : public TableFile {
 public:
  ListedFile(Header header, std::vector<Block> blocks)
      : header_(std::move(header)), blocks_(std::move(blocks)) {}

  const Header& header() const override { return header_; }
  int64_t num_chunks() const override { return 0; }
  absl::StatusOr<ChunkSummary> Scan(int64_t, Scratch&) const override { return ChunkSummary(); }
  std::vector<Block> Blocks(std::span<const ChunkSummary>) const override { return blocks_; }

  std::string NameRow(const Block& block, int64_t row) const override {
    return "row " + std::to_string(block.first_line + row - block.first_row);
  }

 private:
  Header header_;
  std::vector<Block> blocks_;
};

}  // namespace muster
