// Study files (docs/studies.md). A result folder's config.toml is one too.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/study.hpp"

namespace pinnfleet {

// The version of config.toml and of the folder around it.
constexpr int format_version = 1;

// `name` is for messages, and relative paths start at `folder`. Both throw InputError.
StudyDraft parse_study(std::string_view text, const std::string& name, const std::filesystem::path& folder);
StudyDraft read_study(const std::filesystem::path& file);

}  // namespace pinnfleet
