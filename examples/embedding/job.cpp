// Solves a model into a folder, with progress and a deadline, and reads the result.
#include <chrono>
#include <iostream>
#include <pinnfleet/pinnfleet.hpp>

int main() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  const pinnfleet::Callbacks callbacks = {
      .on_progress = [](const pinnfleet::Progress& p) { std::cerr << p.runs_done << '/' << p.runs << '\n'; },
      .cancelled = [&] { return std::chrono::steady_clock::now() > deadline; },
      .on_message = [](const std::string& text) { std::cerr << text << '\n'; }};

  const auto model = pinnfleet::Model::parse("par k=2\nx'=-k*x\ninit x=1\n@ total=2");
  auto job = pinnfleet::Job::solve(model, {{"tol", 1e-8}, {"out", "solved"}, {"resume", true}});
  if (!job.run(callbacks)) return 75;

  std::array<double, 1> time = {1}, state{};
  pinnfleet::Results(job.folder()).network(0).evaluate(time, state);
  std::cout << "x(1) = " << state[0] << '\n';
}
