// Reports a batch's progress and stops it on request, through the callbacks of a job.
#pragma once

#include <atomic>
#include <thread>

#include "engine/job.hpp"
#include "engine/solve/march.hpp"
#include "engine/stopwatch.hpp"

namespace pinnfleet {

class Supervisor {
 public:
  Supervisor(const JobOptions& options, std::int64_t runs) : options_(options), runs_(runs) {}

  // Calls work(workplace), and returns false if it was cancelled. The callbacks are called on this thread alone.
  template <class Work>
  bool run(const Backend& backend, std::int64_t runs_done, const Work& work) {
    const auto checkpoint = [&, caller = std::this_thread::get_id()] {
      if (std::this_thread::get_id() == caller && watch_.seconds() >= next_seconds_) {
        next_seconds_ = watch_.seconds() + 0.25;
        options_.on_progress({runs_done, runs_, 0, 0});
        stopped_ = options_.cancelled();
      }
      if (stopped_) throw Stopped();
    };
    try {
      checkpoint();
      work(Workplace{backend, options_.threads, checkpoint});
    } catch (const Stopped&) {
      return false;
    }
    return true;
  }

 private:
  struct Stopped : std::exception {};

  const JobOptions& options_;
  std::int64_t runs_;
  Stopwatch watch_;
  double next_seconds_ = 0;
  std::atomic<bool> stopped_ = false;
};

}  // namespace pinnfleet
