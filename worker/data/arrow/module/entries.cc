#include "worker/data/arrow/module/entries.h"

namespace muster::arrow_module {

extern "C" [[gnu::visibility("default")]] const Entries muster_arrow_entries = {
    Decompress, OpenParquet, FindBucket};

}  // namespace muster::arrow_module
