// Work on a thread of its own, which the caller's thread can watch and stop.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>

#include "systems/stop_check.hpp"

namespace pinnfleet {

class Background {
 public:
  // What the work's StopCheck throws.
  struct Stopped : std::exception {};

  explicit Background(std::function<void(const StopCheck&)> work)
      : result_(std::async(std::launch::async, std::move(work), StopCheck([this] {
                             if (stop_) throw Stopped();
                           }))) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { stop(); }

  void stop() { stop_ = true; }
  // Waits for a twentieth of a second at most.
  [[nodiscard]] bool ends_soon() const {
    return result_.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  }
  // Waits for the work, stops it once `cancelled` holds, and passes on its exception. False if the work was cut short.
  bool wait(const std::function<bool()>& cancelled) {
    while (!ends_soon()) {
      if (!stop_ && cancelled()) stop();
    }
    try {
      result_.get();
    } catch (const Stopped&) {
      return false;
    }
    return true;
  }

 private:
  std::atomic<bool> stop_ = false;
  std::future<void> result_;  // its destructor waits
};

}  // namespace pinnfleet
