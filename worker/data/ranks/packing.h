// Values to bytes and back, for messages between the ranks of one job.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace muster {

template <typename T>
  requires std::is_trivially_copyable_v<T>
void Pack(const T& value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

template <typename Items>
void PackAll(const Items& items, std::string& out) {
  Pack(items.size(), out);
  if (items.empty()) return;
  out.append(reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes());
}

// Reads what Pack and PackAll wrote, in the same order.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : next_(bytes.data()) {}

  template <typename T>
  T Take() {
    T value;
    Copy(&value, sizeof(T));
    return value;
  }

  template <typename Items>
  void AppendAll(Items& items) {
    const auto count = Take<size_t>();
    if (count == 0) return;
    items.resize(items.size() + count);
    Copy(&items[items.size() - count], count * sizeof(items[0]));
  }

 private:
  void Copy(void* to, size_t size) {
    std::memcpy(to, next_, size);
    next_ += size;
  }

  const char* next_;
};

}  // namespace muster
