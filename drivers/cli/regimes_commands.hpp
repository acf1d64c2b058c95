// `regimes train`, `regimes predict`, and the studies that have a [regimes] table.
#pragma once

#include "drivers/cli/commands.hpp"

namespace pinnfleet::cli {

// The options on the command line override the draft's.
ExitCode run_regime_draft(RegimeDraft draft, const InputHashes& recorded, const JobArguments& arguments,
                          const CommonArguments& common);

ExitCode regimes_train_command(const JobArguments& arguments, const CommonArguments& common);
ExitCode regimes_predict_command(const std::string& folder, const std::string& windows, const CommonArguments& common);

}  // namespace pinnfleet::cli
