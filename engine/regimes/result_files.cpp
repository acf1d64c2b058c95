#include "engine/regimes/result_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/job_folder.hpp"
#include "engine/text.hpp"

namespace pinnfleet::regimes {
namespace {

namespace fs = std::filesystem;
using MeasureList = std::vector<std::pair<std::string, double>>;

void add_scores(MeasureList& list, std::string_view prefix, const Scores& scores) {
  list.insert(list.end(), {{fmt::format("{}physics_residual", prefix), scores.physics_residual},
                           {fmt::format("{}data_mse", prefix), scores.data_mse},
                           {fmt::format("{}probe_mse", prefix), scores.probe_mse}});
}

// In the order of runs.csv's columns.
MeasureList measures_of(const RunOutcome& outcome, const Experiment& experiment) {
  const bool counts = outcome.record.status == RunStatus::finished;
  MeasureList list;
  add_scores(list, experiment.test.prefix, outcome.test);
  list.emplace_back("gradient_norm_mean", counts ? outcome.record.norm_mean : NAN);
  list.emplace_back("gradient_norm_variance", counts ? outcome.record.norm_variance() : NAN);
  add_scores(list, experiment.validation.prefix, outcome.validation);
  if (experiment.between.count > 0) add_scores(list, experiment.between.prefix, outcome.between);
  return list;
}

Measures finite_ones(MeasureList list) {
  std::erase_if(list, [](const auto& entry) { return !std::isfinite(entry.second); });
  return {list.begin(), list.end()};
}

class ResultFiles {
 public:
  ResultFiles(const fs::path& folder, const RegimeSettings& settings, const Experiment& experiment)
      : folder_(folder),
        settings_(settings),
        experiment_(experiment),
        runs_(folder / file_names::runs),
        history_(folder / file_names::history) {
    runs_.append("run,method,seed,alpha,beta,margin,parameters");
    for (const auto& [name, value] : measures_of({}, experiment)) runs_.append(',' + name);
    runs_.append(",status,state_file,state_row\n");
    history_.append("run,step,loss,triplet_loss,gradient_norm\n");
    MeasureList floors;
    add_scores(floors, "", measure_floors(settings, experiment));
    results_.frame = experiment.frame;
    results_.test_trajectories = experiment.test.count;
    results_.floors = finite_ones(floors);
    results_.predictor.probe.bias = 0;
  }

  void add_variant(const Variant& variant, const std::function<RunOutcome(int)>& outcome_of) {
    VariantResult& result = results_.variants.emplace_back();
    result.parameters = Recipe(settings_, experiment_.frame, variant.method).design.parameters();
    std::map<int, std::vector<double>> norms;
    for (int seed = 0; seed < settings_.seeds; ++seed, ++run_) {
      const RunOutcome outcome = outcome_of(run_);
      const MeasureList measures = measures_of(outcome, experiment_);
      add_row(variant, result.parameters, outcome.record, measures);
      result.runs.push_back(finite_ones(measures));
      for (const StepSample& sample : std::span(outcome.record.history).first(outcome.record.history_count)) {
        history_.append(fmt::format("{},{},{:.7g},{:.7g},{:.7g}\n", run_, sample.step, sample.loss, sample.metric,
                                    sample.gradient_norm));
        norms[sample.step].push_back(sample.gradient_norm);
      }
      if (Best& best = best_[variant.method]; outcome.validation.data_mse < best.error) {
        best = {outcome.validation.data_mse, run_, outcome.probe};
      }
    }
    for (auto& [step, values] : norms) {
      std::ranges::sort(values);
      result.steps.push_back(step);
      result.gradient_norms.push_back(std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]));
    }
  }

  void finish(const Machine& machine) {
    const Dataset data = dataset_of(settings_, experiment_);
    draw_outline();
    double least = INFINITY;
    for (const auto& [method, best] : best_) {
      if (best.run < 0) continue;
      const StoredRun stored(folder_, settings_, experiment_.frame, best.run, machine, data);
      add_exhibit(stored, best.run);
      if (std::isfinite(best.probe.bias) && best.error < least) {
        least = best.error;
        results_.predictor = {best.run, best.probe, worst_misfit(stored)};
      }
    }
    runs_.commit();
    history_.commit();
    write_atomically(folder_ / file_names::measures, results_.to_json());
  }

 private:
  static constexpr int most_latents = 300;
  static constexpr int curve_points = 250;

  struct Best {
    double error = INFINITY;
    int run = -1;
    Probe probe;
  };

  void add_row(const Variant& variant, int parameters, const Record& record, const MeasureList& measures) {
    const auto metric = [&](double value) { return has_metric_loss(variant.method) ? number_text(value) : ""; };
    runs_.append(fmt::format("{},{},{},{},{},{},{}", run_, name_of(variant.method), record.seed,
                             number_text(variant.objective.alpha), metric(variant.objective.beta),
                             metric(variant.objective.margin), parameters));
    for (const auto& [name, value] : measures) runs_.append(std::isnan(value) ? "," : ',' + number_text(value));
    const StatePlace place(settings_, run_);
    runs_.append(
        fmt::format(",{},{},{}\n", record.status == RunStatus::finished ? "ok" : "diverged", place.file, place.row));
  }

  // Every so many of `count` rows, of which the first and the last, up to about `most`.
  static std::vector<int> thinned(int count, int most) {
    std::vector<int> rows(std::min(count, most));
    for (int k = 1; k < std::ssize(rows); ++k) rows[k] = int(std::int64_t{k} * (count - 1) / (std::ssize(rows) - 1));
    return rows;
  }

  [[nodiscard]] std::vector<double> curve(const double* values, std::size_t stride) const {
    std::vector<double> points;
    for (const int sample : thinned(experiment_.frame.samples, curve_points)) points.push_back(values[sample * stride]);
    return points;
  }

  // The test set lies in the order of its regimes, so its first, middle and last trajectories span them.
  [[nodiscard]] std::vector<int> shown() const { return thinned(experiment_.test.count, 3); }

  void draw_outline() {
    const Frame& frame = experiment_.frame;
    const int first = experiment_.test.first;
    Outline& outline = results_.outline;
    outline.state = frame.observed[0];
    for (const int k : thinned(experiment_.test.count, most_latents)) {
      outline.latent_parameters.push_back(experiment_.parameters[first + k]);
    }
    for (const int sample : thinned(frame.samples, curve_points))
      outline.times.push_back(frame.t_start + sample * frame.dt);
    for (const int k : shown()) {
      outline.parameters.push_back(experiment_.parameters[first + k]);
      outline.curves.push_back(
          curve(&experiment_.values[(first + k) * frame.trajectory_size()], frame.observed.size()));
    }
  }

  void add_exhibit(const StoredRun& stored, int run) {
    const Split& test = experiment_.test;
    Exhibit& exhibit = results_.exhibits.emplace_back();
    exhibit.run = run;
    if (const std::ptrdiff_t size = stored.recipe.design.latent(); size > 0) {
      const std::vector<double> latents = stored.survey(Survey::Kind::latents, test.first, test.count);
      for (const int k : thinned(test.count, most_latents)) {
        std::copy_n(latents.begin() + k * size, size, std::back_inserter(exhibit.latents));
      }
    }
    for (const int k : shown()) {
      const std::vector<double> states = stored.survey(Survey::Kind::states, test.first + k, 1);
      exhibit.curves.push_back(curve(&states[results_.outline.state], experiment_.frame.states.size()));
    }
  }

  [[nodiscard]] double worst_misfit(const StoredRun& stored) const {
    const Frame& frame = experiment_.frame;
    const auto [prefix, first, count] = experiment_.validation;
    const std::vector<double> states = stored.survey(Survey::Kind::states, first, count);
    double worst = 0;
    for (int k = 0; k < count; ++k) {
      const auto window = std::span(experiment_.windows).subspan((first + k) * frame.window_size());
      worst = std::max(worst, window_misfit(frame, window, std::span(states).subspan(states.size() / count * k)));
    }
    return worst;
  }

  const fs::path& folder_;
  const RegimeSettings& settings_;
  const Experiment& experiment_;
  AtomicFile runs_, history_;
  RegimeResults results_;
  std::map<Method, Best> best_;
  int run_ = 0;
};

}  // namespace

void write_result_files(const fs::path& folder, const RegimeSettings& settings, const Experiment& experiment,
                        const Machine& machine, const std::function<RunOutcome(int)>& outcome_of) {
  ResultFiles files(folder, settings, experiment);
  for (const Variant& variant : settings.variants()) files.add_variant(variant, outcome_of);
  files.finish(machine);
}

StoredRun::StoredRun(const fs::path& folder, const RegimeSettings& settings, const Frame& frame, int run,
                     const Machine& machine, const Dataset& data)
    : recipe(settings, frame, settings.variants().at(run / settings.seeds).method),
      learner(make_learner(machine, recipe.design, data, recipe.loss, settings.precision, 1)) {
  const StatePlace place(settings, run);
  weights.weights = StateReader(folder / place.file, "").weights(recipe.tensors(), place.row);
}

std::vector<double> StoredRun::survey(Survey::Kind kind, int first, int count) const {
  return std::move(learner->survey({&weights, 1}, {kind, first, count})[0]);
}

}  // namespace pinnfleet::regimes
