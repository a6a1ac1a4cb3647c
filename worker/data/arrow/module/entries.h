// What the members of Entries point to.
#pragma once

#include <memory>
#include <string>

#include "worker/data/arrow/interface.h"

namespace muster::arrow_module {

std::unique_ptr<TextStream> Decompress(Source source, Codec codec);
std::unique_ptr<ParquetReader> OpenParquet(Source source);
const Bucket& FindBucket(const std::string& address);

}  // namespace muster::arrow_module
