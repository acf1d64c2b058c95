// The way into MPI. It lives in a module of its own, so that the program starts without it and as fast.
#pragma once

#include "pinnfleet/job.hpp"

// Describes MPI_COMM_WORLD. The first call starts MPI, which then lasts until the program exits.
extern "C" __attribute__((visibility("default"))) void pinnfleet_join_mpi(pinnfleet::v1::Ranks& ranks);
