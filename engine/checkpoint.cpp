// The file is a sequence of blocks, each with its length and hash: the layout, the tally, the marks of the runs that
// are done, four blocks for each run in flight, and an empty one.
#include "engine/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/blocks.hpp"
#include "engine/bytes.hpp"
#include "engine/stored_history.hpp"
#include "engine/study_file.hpp"

namespace pinnfleet {
namespace {

struct RunHead {
  std::int64_t number = 0;
  RunStatus status = RunStatus::training;
  int step = 0;
  Mesh mesh;
  StoredHistory history;
};

std::string layout_text() {
  return fmt::format("pinnfleet checkpoint, format {}, {} bytes a head", format_version, sizeof(RunHead));
}

Precision precision_of(const Plan& plan, std::int64_t run) {
  return plan.fleets()[plan.fleet_of(run)].problem.precision;
}

}  // namespace

void write_checkpoint(const std::filesystem::path& file, const Plan& plan, const JobTally& tally,
                      std::vector<bool> done, const std::function<void(const RunVisitor&)>& for_each_in_flight) {
  AtomicFile out(file);
  append_block(out, layout_text());
  append_block(out, tally.record.to_json());
  append_block(out, bytes_of(tally.skipped_steps));
  done.resize(plan.study().runs());
  std::string marks((done.size() + 7) / 8, '\0');
  for (std::size_t i = 0; i < done.size(); ++i) marks[i / 8] = static_cast<char>(marks[i / 8] | int(done[i]) << i % 8);
  append_block(out, marks);
  for_each_in_flight([&](const NumberedRun& entry) {
    const Run& run = entry.run;
    append_block(out, bytes_of(RunHead{entry.number, run.status, run.step, run.mesh, StoredHistory(run.history)}));
    for (const auto* numbers : {&run.weights, &run.adam_m, &run.adam_v}) {
      append_block(out, encode_numbers(*numbers, precision_of(plan, entry.number)));
    }
  });
  append_block(out, {});
  out.commit();
}

void write_checkpoint(const std::filesystem::path& file, const Plan& plan, const Checkpoint& checkpoint) {
  write_checkpoint(file, plan, checkpoint.tally, checkpoint.done,
                   [&](const RunVisitor& visit) { std::ranges::for_each(checkpoint.in_flight, visit); });
}

Checkpoint read_checkpoint(const std::filesystem::path& file, const Plan& plan) {
  BlockReader blocks(file);
  if (blocks.next() != layout_text()) blocks.fail("comes from another version of pinnfleet");
  Checkpoint checkpoint;
  checkpoint.tally.record = JobRecord::from_json(blocks.next(), file.string());
  checkpoint.tally.skipped_steps = from_bytes<std::int64_t>(blocks.next());
  const std::string marks = blocks.next();
  if (std::ssize(marks) != (plan.study().runs() + 7) / 8) blocks.fail("belongs to another job");
  for (std::int64_t i = 0; i < plan.study().runs(); ++i) checkpoint.done.push_back((marks[i / 8] >> i % 8 & 1) != 0);
  for (std::string block = blocks.next(); !block.empty(); block = blocks.next()) {
    const auto head = from_bytes<RunHead>(block);
    Run run;
    plan.configure(head.number, run);
    run.status = head.status;
    run.step = head.step;
    run.mesh = head.mesh;
    run.history.assign(head.history.samples().begin(), head.history.samples().end());
    for (auto* numbers : {&run.weights, &run.adam_m, &run.adam_v}) {
      *numbers = decode_numbers(blocks.next(), precision_of(plan, head.number));
      if (numbers->size() != plan.study().settings(head.number).network.weight_count())
        blocks.fail("belongs to another job");
    }
    checkpoint.in_flight.push_back({head.number, std::move(run)});
  }
  return checkpoint;
}

}  // namespace pinnfleet
