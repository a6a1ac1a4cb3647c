// What the two timing programs share.
#pragma once

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace muster {

// A file of doubles, as NumPy's tofile writes a matrix: one row after another.
inline std::vector<double> ReadRows(const std::string& path) {
  std::vector<double> values(std::filesystem::file_size(path) / sizeof(double));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), std::ssize(values) * sizeof(double));
  return values;
}

template <typename Work>
void PrintSecondsOf(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace muster
