// Shards, and ranks played by threads.
#include <barrier>
#include <future>
#include <mutex>

#include "tests/embedding/support.hpp"

namespace pinnfleet::v1 {
namespace {

using testing::Each;
using testing::ElementsAre;

class Spread : public testing::Test {
 protected:
  // Each rank's end: "finished", "cancelled" or an error's text.
  static std::vector<std::string> on_ranks(int size, const std::function<bool(const Ranks&)>& work) {
    std::mutex mutex;
    std::vector<std::int64_t> adding;
    std::vector<std::int64_t> total;
    std::barrier all(size, [&]() noexcept { total = std::exchange(adding, {}); });
    const auto sum = [&](std::span<std::int64_t> numbers) {
      {
        const std::scoped_lock lock(mutex);
        adding.resize(numbers.size());
        std::ranges::transform(adding, numbers, adding.begin(), std::plus());
      }
      all.arrive_and_wait();
      std::ranges::copy(total, numbers.begin());
    };
    std::vector<std::future<bool>> threads(size);
    for (int rank = 0; rank < size; ++rank)
      threads[rank] = std::async(std::launch::async, work, Ranks{rank, size, 0, 1, sum});
    std::vector<std::string> ends;
    for (std::future<bool>& thread : threads) {
      try {
        ends.emplace_back(thread.get() ? "finished" : "cancelled");
      } catch (const std::exception& error) {
        ends.emplace_back(error.what());
      }
    }
    return ends;
  }

  Job job(const std::string& name, const Options::Entry& more = {"resume", true}) const {
    return Job::train(small_model(), small_job({{"out", (scratch / name).string()}, more}));
  }

  void merge(const std::vector<std::string>& names) const {
    std::vector<std::filesystem::path> shards;
    shards.reserve(names.size());
    for (const std::string& name : names) shards.push_back(scratch / name);
    EXPECT_TRUE(Job::merge(shards, {{"out", (scratch / "merged").string()}}).run());
  }

  Scratch scratch;
};

TEST_F(Spread, AnyNumberOfRanksGivesTheBitsOfOneProcess) {
  for (const int size : {3, 21}) {
    const std::string name = std::to_string(size);
    EXPECT_THAT(on_ranks(size, [&](const Ranks& ranks) { return job(name).run({}, ranks); }), Each("finished"));
    EXPECT_EQ(result_hashes(scratch / name), hashes_of_one_process());
    EXPECT_FALSE(exists(scratch / name / "checkpoint-ranks"));
  }
  EXPECT_THAT(on_ranks(2, [&](const Ranks& ranks) { return job("3").run({}, ranks); }), Each("finished"));
}

TEST_F(Spread, OneCancelledRankStopsAllAndTheJobResumesOnOthers) {
  const auto long_job = [&](const std::string& name) {
    return Job::train(small_model(), {{"layers", "1x4"},
                                      {"points", 16},
                                      {"seeds", 3},
                                      {"steps", 10},
                                      {"steps", 60'000},
                                      {"threads", 1},
                                      {"device", "cpu"},
                                      {"checkpoint_seconds", 0.02},
                                      {"out", (scratch / name).string()},
                                      {"resume", true}});
  };
  const auto cancelling = [&](const Ranks& ranks) {
    bool begun = false;
    const Callbacks callbacks = {.on_progress = [&](const Progress& progress) { begun = progress.steps_done > 0; },
                                 .cancelled = [&] { return begun && ranks.rank == 1; }};
    return long_job("parts").run(callbacks, ranks);
  };
  EXPECT_THAT(on_ranks(2, cancelling), Each("cancelled"));
  EXPECT_THAT(on_ranks(3, [&](const Ranks& ranks) { return long_job("parts").run({}, ranks); }), Each("finished"));
  ASSERT_TRUE(long_job("whole").run());
  EXPECT_EQ(result_hashes(scratch / "parts"), result_hashes(scratch / "whole"));
  const Results results(scratch / "parts");
  EXPECT_NEAR(results.steps_per_second() * results.train_seconds(), 3 * 60'010, 0.5);
}

TEST_F(Spread, AnErrorOnOneRankEndsAll) {
  EXPECT_THAT(on_ranks(2,
                       [&](const Ranks& ranks) {
                         return job("a", {"seed", ranks.rank}).run({}, ranks);
                       }),
              ElementsAre(HasSubstr("another rank"), HasSubstr("other settings")));
  EXPECT_FALSE(exists(scratch / "a"));

  ASSERT_TRUE(job("b").run());
  EXPECT_THAT(on_ranks(2,
                       [&](const Ranks& ranks) {
                         return job("b", {"resume", false}).run({}, ranks);
                       }),
              ElementsAre(HasSubstr("already holds"), HasSubstr("another rank")));

  const auto failing = [&](const Ranks& ranks) {
    return job("c", {"math", ranks.rank == 1 ? "tf32x3" : "auto"}).run({}, ranks);
  };
  EXPECT_THAT(on_ranks(2, failing), ElementsAre(HasSubstr("another rank"), HasSubstr("needs a GPU")));
  ASSERT_TRUE(job("c").run());
  EXPECT_EQ(result_hashes(scratch / "c"), result_hashes(scratch / "b"));
}

TEST_F(Spread, MergedShardsHaveTheBitsOfOneProcess) {
  for (const char* index : {"0", "1", "2"}) ASSERT_TRUE(job(index, {"shard", std::string(index) + "/3"}).run());
  EXPECT_THAT(Results(scratch / "2").table().numbers("run"), ElementsAre(2, 5, 8, 11, 14, 17));
  merge({"2", "0", "1"});
  EXPECT_EQ(result_hashes(scratch / "merged"), hashes_of_one_process());
}

TEST_F(Spread, MergeRefusesMissingRepeatedForeignAndUnfinishedShards) {
  ASSERT_TRUE(job("first", {"shard", "0/2"}).run());
  ASSERT_TRUE(job("third", {"shard", "1/3"}).run());
  ASSERT_FALSE(job("begun", {"shard", "1/2"}).run({.cancelled = [&] { return exists(scratch / "begun"); }}));
  const Options foreign = small_job({{"shard", "1/2"}, {"lr", 0.01}, {"out", (scratch / "foreign").string()}});
  ASSERT_TRUE(Job::train(small_model(), foreign).run());

  const auto refusal = [&](const std::vector<std::string>& names) { return refusal_of([&] { merge(names); }); };
  EXPECT_THAT(refusal({"first"}), HasSubstr("missing: 1/2"));
  EXPECT_THAT(refusal({"first", "first"}), HasSubstr("0/2 is given twice"));
  EXPECT_THAT(refusal({"first", "foreign"}), HasSubstr("lr was 0.01, not 0.001"));
  EXPECT_THAT(refusal({"first", "third"}), HasSubstr("one of 3 shards"));
  EXPECT_THAT(refusal({"first", "begun"}), HasSubstr("not finished"));
  EXPECT_FALSE(exists(scratch / "merged"));

  const Options other = small_job({{"shard", "0/2"}, {"resume", true}, {"out", (scratch / "begun").string()}});
  EXPECT_THAT(refusal_of([&] { std::ignore = Job::train(small_model(), other).run(); }), HasSubstr("shard was"));
  for (const char* shard : {"2/2", "-1/2", "0/0", "1", "0/21"}) {
    EXPECT_THAT(refusal_of([&] { job("none", {"shard", shard}); }), HasSubstr("--shard"));
  }
}

}  // namespace
}  // namespace pinnfleet::v1
