#include "engine/device_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/job_record.hpp"

namespace pinnfleet {
namespace {

constexpr int steps = 3;
constexpr std::size_t max_samples = 4;
// Weights times points. Big networks are checked on fewer points, which takes the CPU a fraction of a second.
constexpr std::size_t max_work = 100'000'000;

// Adam's first moment is then a tenth of this step's gradient.
Run step_once(Fleet& fleet, Run run) {
  run.adam_m.clear();
  fleet.put(0, run);
  fleet.advance({3600, 1});
  return fleet.get(0);
}

std::vector<double> loss_of(const Run& run) { return {run.history.empty() ? NAN : run.history.back().total()}; }
std::vector<double> gradient_of(const Run& run) { return run.adam_m; }

double distance(const std::vector<double>& a, const std::vector<double>& b) {
  double length = 0;
  for (std::size_t i = 0; i < a.size(); ++i) length = std::hypot(length, a[i] - (i < b.size() ? b[i] : 0));
  return length;
}

double norm(const std::vector<double>& values) { return distance(values, {}); }

class Comparison {
 public:
  Comparison(Problem problem, const Backend& device, const Backend& cpu)
      : problem_(std::move(problem)), device_(&device), cpu_(&cpu) {
    const std::size_t affordable = std::max<std::size_t>(max_work / problem_.network.weight_count(), 8);
    problem_.points = static_cast<int>(std::min<std::size_t>(problem_.points, affordable));
    device_fleet_ = device.make_fleet(problem_, 1);
    cpu_fleet_ = cpu.make_fleet(problem_, 1);
  }

  void check(std::int64_t number, Run run) const {
    run.settings.steps = steps;
    run.settings.learning_rate = std::min(run.settings.learning_rate, 1e-3);
    for (int step = 0; step < steps && run.status == RunStatus::training; ++step) {
      Run expected = step_once(*cpu_fleet_, run);
      const Run found = step_once(*device_fleet_, run);
      for (const auto& [name, quantity] : {std::pair("loss", &loss_of), std::pair("gradient", &gradient_of)}) {
        if (agrees(quantity, found, expected, run)) continue;
        throw DeviceError(fmt::format(
            "{} disagrees with the CPU, so nothing was trained: at step {} of run {} the {} differs by {:.3g}, where "
            "its size is {:.3g}. Use --device cpu, and check the GPU and its driver",
            device_text(device_->info()), step, number, name, distance(quantity(expected), quantity(found)),
            norm(quantity(expected))));
      }
      run = std::move(expected);
    }
  }

 private:
  template <class Quantity>
  [[nodiscard]] bool agrees(Quantity quantity, const Run& found, const Run& expected, const Run& before) const {
    const double size = norm(quantity(expected));
    if (!std::isfinite(size)) return !std::isfinite(norm(quantity(found)));
    const double difference = distance(quantity(expected), quantity(found));
    // Devices round the number of spectral nodes differently, so their meshes can differ in either precision.
    const bool precise = problem_.precision == Precision::f64 && problem_.evaluation == Evaluation::direct;
    const double allowed = (precise ? 1e-7 : 2e-3) * size;
    if (difference <= allowed) return true;
    // An ill-conditioned problem earns more room: as the CPU's own distance from direct evaluation in float64 shows.
    Problem exact = problem_;
    exact.precision = Precision::f64;
    exact.evaluation = Evaluation::direct;
    const Run truth = step_once(*cpu_->make_fleet(exact, 1), before);
    return difference <= allowed + 10 * distance(quantity(expected), quantity(truth));
  }

  Problem problem_;
  const Backend* device_;
  const Backend* cpu_;
  std::unique_ptr<Fleet> device_fleet_;
  std::unique_ptr<Fleet> cpu_fleet_;
};

}  // namespace

void check_device(const Plan& plan, const Backend& device, const Backend& cpu) {
  for (const FleetPlan& fleet : plan.fleets()) {
    const Comparison comparison(fleet.problem, device, cpu);
    for (const std::int64_t number : std::span(fleet.samples).first(std::min(fleet.samples.size(), max_samples))) {
      comparison.check(number, plan.make_run(number));
    }
  }
}

}  // namespace pinnfleet
