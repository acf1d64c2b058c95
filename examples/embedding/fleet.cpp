// Trains a fleet in memory, evaluates its best run, and saves it.
#include <algorithm>
#include <iostream>
#include <pinnfleet/pinnfleet.hpp>

int main() {
  const auto model = pinnfleet::Model::parse("par k=2\nx'=-k*x\ninit x=1\n@ total=2");
  pinnfleet::Fleet fleet(model, {{"seeds", 4}, {"steps", 2000}, {"layers", "2x16"}});

  while (!fleet.finished()) fleet.advance(500);

  const std::vector<double> errors = fleet.table().numbers("worst_error");
  pinnfleet::Network network = fleet.network(std::ranges::min_element(errors) - errors.begin());
  std::array<double, 2> times = {0.5, 1}, states{}, rates{};
  network.evaluate(times, states, rates);
  std::cout << "x(1) = " << states[1] << '\n';

  fleet.save("decay", {{"overwrite", true}});
  return network.problem().empty() ? 0 : 1;
}
