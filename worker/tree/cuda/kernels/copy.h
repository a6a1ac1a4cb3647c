// Kernels that move data. See block.h.
#pragma once

#include <cstdint>

#include "worker/tree/cuda/kernels/block.h"
#include "worker/tree/cuda/kernels/rows.h"

namespace muster {

// For small transfers to and from pinned memory, which the copy engines are slower to start.
struct CopyKernel {
  static constexpr char kName[] = "copy";
  static constexpr int kThreads = 256;
  static constexpr int kMaxParts = 2;
  struct Shared {};
  struct Part {
    uint64_t* to;
    const uint64_t* from;
    uint32_t words;
  };

  Part parts[kMaxParts];

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    for (const Part& part : parts) {
      ForEachInLaunch(block, part.words, [&](uint32_t i) { part.to[i] = part.from[i]; });
    }
  }
};

// Makes the row-major copy of byte columns. A block does kThreads rows of one RowBins.
struct TransposeKernel {
  static constexpr char kName[] = "transpose";
  static constexpr int kThreads = 256;
  struct Shared {};

  const uint8_t* const* columns;
  int features;
  uint32_t rows;
  uint32_t row_length;
  RowBins* bins;

  template <typename Block>
  MUSTER_HOST_DEVICE void operator()(Block& block, Shared& /*shared*/) const {
    const int part = block.index() % row_length;
    block.Each([&](int thread) {
      const size_t row = block.index() / row_length * kThreads + thread;
      if (row >= rows) return;
      RowBins out{};
      MUSTER_UNROLL
      for (int i = 0; i < RowBins::kFeatures; ++i) {
        const int f = part * RowBins::kFeatures + i;
        if (f < features) out.words[i / 4] |= uint32_t{columns[f][row]} << (i % 4 * 8);
      }
      bins[row * row_length + part] = out;
    });
  }
};

}  // namespace muster
