// Parquet's column types as numbers, times and words.
#pragma once

#include "worker/data/table_file.h"

namespace parquet {
class ColumnReader;
}

namespace muster {

// Decodes some rows of one column of a row group. A fault's message leaves out the place. Throws
// if the file is damaged.
Fault DecodeColumn(parquet::ColumnReader& reader, const Column& column, const Block& block,
                   const RowSet& rows, const PieceSink& sink);

}  // namespace muster
