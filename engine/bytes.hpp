// Plain structures as bytes, for files that only this program reads.
#pragma once

#include <string_view>
#include <type_traits>

namespace pinnfleet {

template <class T>
requires std::is_trivially_copyable_v<T> std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
requires std::is_trivially_copyable_v<T> T from_bytes(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace pinnfleet
