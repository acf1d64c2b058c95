// job.json: where a job was trained and how long it took. It is written last, so it also marks a finished folder.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/backend.hpp"

namespace pinnfleet {

std::string_view version();

// "cpu (AVX2)", "cuda (NVIDIA H100, fma)"
std::string device_text(const DeviceInfo& device);

// The training done on one kind of device.
struct DeviceWork {
  DeviceInfo device;
  std::string version;  // of the program
  std::int64_t steps = 0;
  double seconds = 0;  // of training alone
};

struct JobRecord {
  std::vector<DeviceWork> work;  // in order; a job that was resumed elsewhere has several entries

  void add(const DeviceInfo& device, std::int64_t steps, double seconds);
  // The work of another process, whose seconds count with this weight.
  void add(const JobRecord& other, double weight);
  // That of processes that ran at the same time: the seconds grow by those of the slowest.
  void add_side_by_side(const std::vector<JobRecord>& others);
  [[nodiscard]] std::int64_t steps() const;
  [[nodiscard]] double train_seconds() const;
  [[nodiscard]] double steps_per_second() const;
  // Each entry's device, joined by ", then ".
  [[nodiscard]] std::string devices() const;

  [[nodiscard]] std::string to_json() const;
  // `name` is for the InputError.
  static JobRecord from_json(std::string_view text, const std::string& name);
};

}  // namespace pinnfleet
