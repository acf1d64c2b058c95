#include "engine/merge.hpp"

#include <fmt/format.h>

#include <map>

#include "engine/background.hpp"
#include "engine/config.hpp"
#include "engine/result_writer.hpp"
#include "engine/results.hpp"
#include "engine/study_file.hpp"
#include "engine/text.hpp"

namespace pinnfleet {
namespace {

namespace fs = std::filesystem;

Study whole_study(const fs::path& shard) {
  StudyDraft draft = read_study(shard / file_names::config);
  draft.shard = {};
  return Study(std::move(draft));
}

std::string whole_config(const fs::path& shard) {
  const Study study = whole_study(shard);
  return config_text(study, study.recorded_inputs());
}

void require_one_set(std::span<const fs::path> folders, const fs::path& out) {
  constexpr std::size_t most_named = 20;
  if (folders.empty()) throw InputError("there are no shards to merge");
  const std::int64_t count = Results(folders[0]).study().shard().count;
  const std::string config = whole_config(folders[0]);
  std::map<std::int64_t, std::string> found;
  for (const fs::path& folder : folders) {
    const Shard shard = Results(folder).study().shard();
    const std::string name = folder.string();
    if (exists(out) && equivalent(out, folder)) throw InputError(name + " is one of the shards; choose another --out");
    if (const std::string difference = config_difference(whole_config(folder), config); !difference.empty()) {
      throw InputError(fmt::format("{} belongs to another study than {} ({})", name, folders[0].string(), difference));
    }
    if (shard.count != count) {
      throw InputError(fmt::format("{} is one of {}, but {} is one of {}", name, count_text(shard.count, "shard"),
                                   folders[0].string(), count));
    }
    if (const auto [first, is_new] = found.emplace(shard.index, name); !is_new) {
      throw InputError(fmt::format("shard {} is given twice: as {} and as {}", shard.text(), first->second, name));
    }
  }
  std::vector<std::string> missing;
  for (std::int64_t index = 0; index < count && missing.size() <= most_named; ++index) {
    if (!found.contains(index)) missing.push_back(missing.size() < most_named ? Shard{index, count}.text() : "...");
  }
  if (!missing.empty()) throw InputError(fmt::format("shards are missing: {}", fmt::join(missing, ", ")));
}

}  // namespace

JobEnd merge_shards(std::span<const fs::path> shards, const JobOptions& options) {
  require_one_set(shards, options.folder);
  const Plan plan = Plan::for_storage(whole_study(shards[0]));
  const auto work = [&](bool /*resumed*/) {
    ResultWriter writer(plan, options.folder);
    JobRecord record;
    std::int64_t runs_done = 0;
    try {
      for (const fs::path& folder : shards) {
        const Results shard(folder);
        record.add(shard.record(), 1);
        shard.for_each_whole_run([&](const NumberedRun& entry, const Verdict& verdict) {
          options.on_progress({runs_done++, plan.study().runs(), 0, 0});
          if (options.cancelled()) throw Background::Stopped();
          writer.add(entry, verdict);
        });
      }
    } catch (const Background::Stopped&) {
      return false;
    }
    writer.sync();
    return writer.finish(record, options.cancelled);
  };
  const JobFolder folder = plan_folder(plan, options);
  if (folder.inspect() == JobFolder::Contents::checkpoint) {
    throw InputError(options.folder.string() + " holds an unfinished training job; choose another --out");
  }
  return folder.run([] {}, work) ? JobEnd::finished : JobEnd::cancelled;
}

}  // namespace pinnfleet
