// Rank 0 holds the job's lock, and tells the others when to start and how the job ended. In between, each rank trains
// on a second thread and never waits for another, while its first thread takes part in the sums.
#include "engine/ranks.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "engine/background.hpp"
#include "engine/config.hpp"
#include "engine/rank_folders.hpp"
#include "engine/result_writer.hpp"
#include "engine/sitting.hpp"

namespace pinnfleet {
namespace {

namespace fs = std::filesystem;

struct Count {
  enum Kind { runs, steps, busy, unfinished, failed, refused, kinds };
};
using Counts = std::array<std::int64_t, Count::kinds>;

// What a rank adds to the sums. It keeps its first error for the end, because the others still wait for its part.
class Voice {
 public:
  explicit Voice(const RankSum& sum) : sum_(sum) {}

  std::int64_t& operator[](Count::Kind count) { return own_[count]; }

  void attempt(const std::function<void()>& action) {
    try {
      action();
    } catch (const InputError&) {
      keep_error(true);
    } catch (...) {
      keep_error(false);
    }
  }

  [[nodiscard]] Counts exchange() const {
    Counts all = own_;
    sum_(all);
    return all;
  }

  void throw_any_error(const Counts& all) const {
    if (error_) std::rethrow_exception(error_);
    if (all[Count::refused] > 0) throw InputError("another rank met bad input");
    if (all[Count::failed] > 0) throw std::runtime_error("another rank failed");
  }

 private:
  void keep_error(bool is_refusal) {
    if (error_) return;
    error_ = std::current_exception();
    own_[Count::failed] = 1;
    own_[Count::refused] = is_refusal ? 1 : 0;
  }

  const RankSum& sum_;
  Counts own_{};
  std::exception_ptr error_;
};

class Rank {
 public:
  Rank(const Plan& plan, const JobOptions& options, const std::function<std::unique_ptr<Backend>()>& open_backend,
       int rank, int ranks, const RankSum& sum)
      : plan_(plan), options_(options), open_backend_(open_backend), rank_(rank), ranks_(ranks), sum_(sum) {}

  JobEnd run() {
    on_all_ranks([&] { require_same_job(); }, sum_);
    if (rank_ == 0) own_.attempt([&] { lead(); });
    Counts all = own_.exchange();
    if (all[Count::busy] > 0) {
      train_share();
      all = own_.exchange();
    }
    own_.throw_any_error(all);
    return all[Count::unfinished] > 0 ? JobEnd::cancelled : JobEnd::finished;
  }

 private:
  void require_same_job() const {
    const std::string own = content_hash(config_text(plan_.study(), plan_.inputs()) + options_.folder.string());
    if (own != text_of_first_rank(own, rank_, sum_)) {
      throw InputError("rank " + std::to_string(rank_) + " has other settings or another --out than rank 0");
    }
  }

  void lead() {
    const auto work = [&](bool resumed) {
      if (!resumed) write_checkpoint(options_.folder / file_names::checkpoint, plan_, Checkpoint());
      std::optional<Checkpoint> whole = gather_ranks(plan_, options_.folder, options_.cancelled);
      if (!whole) return false;
      const std::int64_t runs_before = std::count(whole->done.begin(), whole->done.end(), true);
      own_[Count::busy] = 1;
      std::ignore = own_.exchange();
      const Counts all = train_share(runs_before, whole->tally.steps_done());
      if (all[Count::unfinished] + all[Count::failed] > 0) return false;
      whole = gather_ranks(plan_, options_.folder, options_.cancelled);
      return whole && ResultWriter(plan_, options_.folder).finish(whole->tally.record, options_.cancelled);
    };
    const auto prepare = [&] { backend_ = open_checked(plan_, open_backend_); };
    own_[Count::unfinished] = plan_folder(plan_, options_).run(prepare, work) ? 0 : 1;
  }

  // Returns once no rank is busy.
  Counts train_share(std::int64_t runs_before = 0, std::int64_t steps_before = 0) {
    Background training([&](const StopCheck&) { finished_ = sit(); });
    own_[Count::busy] = 1;
    Counts all{};
    do {
      const bool ended = own_[Count::busy] == 0 || training.ends_soon();
      if (own_[Count::busy] == 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      if (ended && std::exchange(own_[Count::busy], 0) == 1) own_.attempt([&] { training.wait([] { return true; }); });
      own_.attempt([&] { stop_ = stop_ || options_.cancelled(); });
      own_[Count::unfinished] = !finished_ && ended ? 1 : int(stop_);
      own_[Count::runs] = runs_before + runs_done_;
      own_[Count::steps] = steps_before + steps_done_;
      all = own_.exchange();
      if (all[Count::unfinished] + all[Count::failed] > 0) stop_ = true;
      own_.attempt([&] {
        options_.on_progress({all[Count::runs], plan_.study().own_runs(), all[Count::steps], plan_.steps()});
      });
    } while (all[Count::busy] > 0);
    return all;
  }

  // Every rank deals out the runs that are left in the same way, and trains its own.
  bool sit() {
    const fs::path file = options_.folder / file_names::checkpoint;
    if (!exists(file)) {
      throw InputError("rank " + std::to_string(rank_) + " cannot see " + file.string() +
                       "; --out must lie on a file system that all ranks share");
    }
    Checkpoint base = read_checkpoint(file, plan_);
    std::vector<bool> others = foreign_runs(plan_.study());
    for (std::int64_t run = 0, dealt = 0; run < std::ssize(others); ++run) {
      others[run] = others[run] || base.done[run] || dealt++ % ranks_ != rank_;
    }
    Checkpoint start{{}, {}, std::move(base.in_flight)};
    std::erase_if(start.in_flight, [&](const NumberedRun& entry) { return others[entry.number]; });

    JobOptions options = options_;
    options.folder = rank_folder(options_.folder, base, rank_);
    options.cancelled = [&] { return stop_.load(); };
    options.on_progress = [&](const JobProgress& progress) {
      runs_done_ = progress.runs_done;
      steps_done_ = progress.steps_done;
    };
    const File held = lock_folder(options.folder);
    if (!backend_) backend_ = open_checked(plan_, open_backend_);
    return train_sitting(plan_, options, *backend_, start, others);
  }

  const Plan& plan_;
  const JobOptions& options_;
  const std::function<std::unique_ptr<Backend>()>& open_backend_;
  int rank_, ranks_;
  const RankSum& sum_;

  std::unique_ptr<Backend> backend_;
  Voice own_{sum_};
  // Shared with the thread that trains.
  std::atomic<bool> stop_ = false, finished_ = false;
  std::atomic<std::int64_t> runs_done_ = 0, steps_done_ = 0;
};

}  // namespace

JobEnd run_job_on_ranks(const Plan& plan, const JobOptions& options,
                        const std::function<std::unique_ptr<Backend>()>& open_backend, int rank, int ranks,
                        const RankSum& sum) {
  return Rank(plan, options, open_backend, rank, ranks, sum).run();
}

void on_all_ranks(const std::function<void()>& action, const RankSum& sum) {
  Voice own(sum);
  own.attempt(action);
  own.throw_any_error(own.exchange());
}

std::string text_of_first_rank(std::string text, int rank, const RankSum& sum) {
  if (rank != 0) text.clear();
  std::int64_t length = std::ssize(text);
  sum({&length, 1});
  text.resize(length);
  std::vector<std::int64_t> characters(text.begin(), text.end());
  sum(characters);
  return {characters.begin(), characters.end()};
}

}  // namespace pinnfleet
