// Trains one job on the ranks of the caller's own MPI communicator.
#include <mpi.h>

#include <iostream>
#include <pinnfleet/pinnfleet.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const auto model = pinnfleet::Model::parse("x'=-2*x\ninit x=1\n@ total=2");
  auto job = pinnfleet::Job::train(model, {{"steps", 2000}, {"layers", "2x16"}, {"threads", 1}});

  pinnfleet::Ranks ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.size);
  ranks.local_rank = ranks.rank;  // on one machine
  ranks.sum = [](std::span<std::int64_t> numbers) {
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), int(numbers.size()), MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  };
  const bool finished = job.run({}, ranks);

  if (finished && ranks.rank == 0) {
    std::array<double, 1> time = {1}, state{};
    pinnfleet::Results(job.folder()).network(0).evaluate(time, state);
    std::cout << "x(1) = " << state[0] << '\n';
  }
  MPI_Finalize();
}
