// What the tests of the public interface share.
#pragma once

#include <gmock/gmock.h>

#include "pinnfleet/fleet.hpp"
#include "pinnfleet/job.hpp"
#include "pinnfleet/results.hpp"
#include "tests/engine/scratch.hpp"

namespace pinnfleet::v1 {

using testing::HasSubstr;

// Twenty runs of two lengths in two fleets, which is more than a thread has slots for.
inline Options small_job(std::initializer_list<Options::Entry> more = {}) {
  Options options = {{"layers", "2x8,1x5"}, {"points", 64},    {"steps", 30}, {"steps", 70},
                     {"seeds", 5},          {"device", "cpu"}, {"threads", 1}};
  options.entries.insert(options.entries.end(), more);
  return options;
}

inline Model small_model() { return Model::load("van-der-pol"); }

// The files that one process leaves for small_job().
inline auto hashes_of_one_process() {
  const Scratch scratch;
  EXPECT_TRUE(Job::train(small_model(), small_job({{"out", scratch.path().string()}})).run());
  return result_hashes(scratch.path());
}

template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace pinnfleet::v1
