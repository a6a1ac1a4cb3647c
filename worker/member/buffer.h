// The arguments of collectives: views of elements in host or GPU memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <type_traits>

#include "worker/comm/communicator.h"
#include "worker/comm/host/float16.h"

namespace muster {

template <typename T>
concept Element = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, Float16> ||
                  std::same_as<T, BFloat16> || std::same_as<T, std::byte> ||
                  (std::integral<T> && !std::same_as<T, bool> && sizeof(T) != 2);

template <Element T>
constexpr DataType DataTypeOf() {
  using enum DataType;
  if (std::same_as<T, Float16>) return kFloat16;
  if (std::same_as<T, BFloat16>) return kBFloat16;
  if (std::floating_point<T>) return sizeof(T) == 4 ? kFloat32 : kFloat64;
  if (std::is_signed_v<T>) return sizeof(T) == 1 ? kInt8 : sizeof(T) == 4 ? kInt32 : kInt64;
  return sizeof(T) == 1 ? kUint8 : sizeof(T) == 4 ? kUint32 : kUint64;
}

// Use it as Buffer or ConstBuffer. A vector, array, span or string converts to one in host memory,
// and so does a single number.
template <typename Void>
struct BasicBuffer {
  BasicBuffer() = default;
  BasicBuffer(Void* data, size_t count, DataType type, Memory memory = Memory::kHost,
              Stream stream = nullptr)
      : data(data), count(count), type(type), memory(memory), stream(stream) {}

  // NOLINTBEGIN(google-explicit-constructor,bugprone-forwarding-reference-overload): it is a view.
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>> &&
             std::convertible_to<decltype(std::ranges::data(std::declval<Range&>())), Void*> &&
             (std::is_const_v<Void> || std::ranges::borrowed_range<Range>)
  BasicBuffer(Range&& range)
      : BasicBuffer(std::ranges::data(range), std::ranges::size(range),
                    DataTypeOf<std::ranges::range_value_t<Range>>()) {}

  template <typename T>
    requires Element<std::remove_const_t<T>> && std::convertible_to<T*, Void*>
  BasicBuffer(T& value) : BasicBuffer(&value, 1, DataTypeOf<std::remove_const_t<T>>()) {}

  template <typename Other>
    requires std::convertible_to<Other*, Void*>
  BasicBuffer(const BasicBuffer<Other>& other)
      : BasicBuffer(other.data, other.count, other.type, other.memory, other.stream) {}
  // NOLINTEND(google-explicit-constructor,bugprone-forwarding-reference-overload)

  Void* data = nullptr;
  size_t count = 0;
  DataType type = DataType::kUint8;
  Memory memory = Memory::kHost;
  Stream stream = nullptr;
};

using Buffer = BasicBuffer<void>;
using ConstBuffer = BasicBuffer<const void>;

// Elements in GPU memory, used in the order of `stream`. For CUDA's own 16-bit types, give `type`.
template <typename T>
auto OnGpu(T* data, size_t count, Stream stream,
           DataType type = DataTypeOf<std::remove_const_t<T>>()) {
  using View = std::conditional_t<std::is_const_v<T>, ConstBuffer, Buffer>;
  return View(data, count, type, Memory::kCuda, stream);
}

}  // namespace muster
