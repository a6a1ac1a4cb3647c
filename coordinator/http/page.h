// The files of the folder page/, which the build puts into the program.
#pragma once

#include <span>
#include <string_view>

namespace muster::coordinator {

struct PageFile {
  std::string_view path;  // Such as "/index.html".
  const char* type;
  std::string_view text;
};

std::span<const PageFile> PageFiles();

}  // namespace muster::coordinator
