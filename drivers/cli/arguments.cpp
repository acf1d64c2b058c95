// From the text of options to the engine's values.
#include <fmt/format.h>

#include <algorithm>

#include "drivers/cli/commands.hpp"
#include "engine/job_record.hpp"
#include "engine/runs_table.hpp"
#include "engine/text.hpp"
#include "engine/trajectory.hpp"

namespace pinnfleet::cli {
namespace {

// "a=1,2,b=3" sweeps a over two values and sets b.
std::vector<Axis> parameter_axes(const std::vector<std::string>& occurrences) {
  std::map<std::string, std::vector<std::string>> values;
  for (const std::string& occurrence : occurrences) {
    std::string name;
    for (const std::string& piece : split_list(occurrence)) {
      const std::size_t equals = piece.find('=');
      if (equals != std::string::npos) name = lower_case(trim(piece.substr(0, equals)));
      if (name.empty()) throw InputError(fmt::format("--set: '{}' is not NAME=VALUE", occurrence));
      values[name].push_back(piece.substr(equals + 1));
    }
  }
  std::vector<Axis> axes;
  axes.reserve(values.size());
  for (const auto& [name, list] : values) axes.push_back(Axis::list(parameter_key(name), list, "--set " + name));
  return axes;
}

}  // namespace

std::string flag_of(std::string_view option) {
  std::string flag = fmt::format("--{}", option);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::unique_ptr<Backend> CommonArguments::open_backend() const {
  OpenedDevice opened = open_device(DeviceRequest::parse(device, math), threads);
  if (!opened.notice.empty()) fmt::print(stderr, "note: {}\n", opened.notice);
  fmt::print(stderr, "device: {}, {}\n", device_text(opened.backend->info()), count_text(threads, "thread"));
  return std::move(opened.backend);
}

std::vector<Axis> SettingArguments::axes(const Model& model) const {
  std::vector<Axis> found = parameter_axes(set);
  for (const auto& [name, occurrences] : options) {
    std::vector<std::string> values;
    for (const std::string& text : occurrences) {
      std::ranges::copy(find_option(name)->comma_list ? split_list(text) : std::vector{text},
                        std::back_inserter(values));
    }
    if (!values.empty()) found.push_back(Axis::list(name, values, flag_of(name)));
  }
  if (runs) found.push_back(read_runs_table(*runs, model));
  return found;
}

Settings SettingArguments::single(const std::string& model) const {
  Settings settings(std::make_shared<const Model>(load_model(model)));
  for (const Axis& axis : axes(*settings.model)) {
    with_place(axis.place, [&] {
      if (axis.rows.size() > 1) throw InputError("this command takes one value");
      settings.assign(axis.keys[0], axis.rows[0][0]);
    });
  }
  return settings;
}

std::vector<double> TimeArguments::times(const Scenario& scenario) const {
  return at ? with_place("--at", [&] { return parse_finite_list(*at); }) : time_grid(scenario, grid);
}

}  // namespace pinnfleet::cli
