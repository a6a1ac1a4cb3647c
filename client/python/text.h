#pragma once

#include <string_view>

#include <nanobind/nanobind.h>

namespace muster::python {

// For text that may come from a file, and so need not be UTF-8.
inline nanobind::str ToStr(std::string_view text) {
  return nanobind::steal<nanobind::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

}  // namespace muster::python
