#include "engine/device.hpp"

#include <array>
#include <filesystem>

#include "engine/text.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cuda/backend.hpp"
#include "systems/input_error.hpp"

namespace pinnfleet {

DeviceRequest DeviceRequest::parse(std::string_view device, std::string_view math) {
  // In the order of the enumerations.
  constexpr std::array<std::string_view, 3> kinds = {"auto", "cpu", "cuda"};
  constexpr std::array<std::string_view, 3> maths = {"auto", "fma", "tf32x3"};
  constexpr std::string_view numbered = "cuda:";
  DeviceRequest request;
  with_place("--device", [&] {
    const bool has_index = device.starts_with(numbered);
    request.kind = has_index ? Kind::cuda : static_cast<Kind>(parse_word(device, kinds));
    if (has_index) request.index = static_cast<int>(parse_integer(device.substr(numbered.size()), 0, 1023));
  });
  request.math = with_place("--math", [&] { return static_cast<Math>(parse_word(math, maths)); });
  return request;
}

OpenedDevice open_device(const DeviceRequest& request, int threads) {
  std::string notice;
  if (request.kind != DeviceRequest::Kind::cpu) {
    try {
      return {cuda::load_backend(request.index, request.math), {}};
    } catch (const DeviceError& error) {
      notice = "cannot use GPU " + std::to_string(request.index) + ": " + error.what();
      if (request.kind == DeviceRequest::Kind::cuda) throw DeviceError(notice);
      if (!std::filesystem::exists("/dev/nvidiactl")) notice.clear();
    }
  }
  if (request.math == Math::tf32x3) throw InputError("--math tf32x3 needs a GPU, but the device is the CPU");
  return {cpu::make_backend(threads), notice};
}

}  // namespace pinnfleet
