// Shorthand for the engine's tests.
#pragma once

#include <string>

#include "engine/study_file.hpp"
#include "tests/engine/scratch.hpp"
#include "tests/systems/support.hpp"

namespace pinnfleet {

using test::error_of;

inline Study study_of(const std::string& text, const std::filesystem::path& folder = {}) {
  return Study(parse_study(text, "study.toml", folder));
}

}  // namespace pinnfleet
