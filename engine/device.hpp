// The choice of a backend.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kernels/backend.hpp"

namespace pinnfleet {

struct DeviceRequest {
  enum class Kind { automatic, cpu, cuda };

  // From "auto", "cpu", "cuda" or "cuda:N", and "auto", "fma" or "tf32x3". Throws InputError.
  static DeviceRequest parse(std::string_view device, std::string_view math);

  Kind kind = Kind::automatic;
  int index = 0;
  Math math = Math::automatic;
};

struct OpenedDevice {
  std::unique_ptr<Backend> backend;
  std::string notice;  // why a GPU that seems to be there was passed over
};

// Throws a DeviceError if a GPU is asked for and cannot be used.
OpenedDevice open_device(const DeviceRequest& request, int threads);

}  // namespace pinnfleet
