// Between the public types and the engine's.
#pragma once

#include <istream>

#include "engine/result_tables.hpp"
#include "engine/solve/solve.hpp"
#include "pinnfleet/model.hpp"
#include "pinnfleet/network.hpp"

namespace pinnfleet::v1 {

struct Model::State {
  std::shared_ptr<const pinnfleet::Model> model;
};

// Calls `action`, and gives the engine's errors their public types.
template <class Action>
auto with_public_errors(const Action& action) {
  try {
    return action();
  } catch (const pinnfleet::InputError& error) {
    throw InputError(error.what());
  } catch (const pinnfleet::DeviceError& error) {
    throw DeviceError(error.what());
  }
}

#pragma GCC visibility push(hidden)

Table read_table(std::istream& csv);

Network trained_network(const Settings& settings, std::vector<double> weights, const Verdict& verdict, int threads);
Network solved_network(std::vector<std::string> states, Solution solution);

#pragma GCC visibility pop

}  // namespace pinnfleet::v1
