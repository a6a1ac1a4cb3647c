// Arrow's errors as exceptions.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <utility>

#include <arrow/result.h>
#include <arrow/util/io_util.h>

#include "worker/data/arrow/interface.h"

namespace muster::arrow_module {

inline void Check(const arrow::Status& status) {
  if (status.ok()) return;
  if (arrow::internal::ErrnoFromStatus(status) == ENOENT) throw NoSuchObject();
  throw std::runtime_error(status.message());
}

template <typename T>
T Checked(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace muster::arrow_module
