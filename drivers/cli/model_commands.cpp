// `reference` and `check`
#include <fmt/format.h>

#include <algorithm>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/output.hpp"
#include "engine/text.hpp"

namespace pinnfleet::cli {

ExitCode reference_command(const ModelArguments& arguments, const CommonArguments& common) {
  const Settings settings = arguments.settings.single(arguments.model);
  if (!arguments.times.at || settings.t_end_given) settings.validate();
  const std::vector<double> times = arguments.times.times(settings.scenario);
  std::vector<double> rising = times;
  std::ranges::sort(rising);
  const Reference reference = integrate_reference(*settings.model, settings.scenario, rising);

  std::vector<std::string> columns = settings.model->states;
  const std::size_t states = columns.size();
  columns.insert(columns.begin(), "t");
  NumberTable table(columns, common.json);
  for (const double t : times) {
    const std::size_t row = std::ranges::lower_bound(rising, t) - rising.begin();
    if (row >= reference.rows) continue;
    std::vector<std::string> fields = {number_text(t)};
    for (std::size_t k = 0; k < states; ++k) fields.push_back(number_text(reference.states[row * states + k]));
    table.add(fields);
  }
  table.close();
  if (reference.complete()) return exit_finished;
  std::fflush(stdout);
  fmt::print(stderr, "error: the reference holds up to t = {:.6g} only: {}\n", reference.holds_until,
             reference.problem);
  return exit_failed;
}

ExitCode check_command(const ModelArguments& arguments, const CommonArguments& common) {
  const Settings settings = arguments.settings.single(arguments.model);
  if (settings.t_end_given) settings.validate();
  (common.json ? print_model_json : print_model)(settings, find_equilibria(*settings.model, settings.scenario));
  return exit_finished;
}

}  // namespace pinnfleet::cli
