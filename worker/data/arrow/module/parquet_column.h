// Parquet's column types as numbers, times and words.
#pragma once

#include <cstdint>
#include <optional>

#include <parquet/column_reader.h>

#include "worker/data/arrow/interface.h"

namespace muster::arrow_module {

// As ParquetReader::Decode, for one column of a row group.
std::optional<int64_t> DecodeColumn(parquet::ColumnReader& reader, int64_t first_row,
                                    const RowSet& rows, CellSink& cells);

}  // namespace muster::arrow_module
