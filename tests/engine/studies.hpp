// Shorthand for the engine's tests.
#pragma once

#include <string>

#include "engine/study_file.hpp"
#include "tests/engine/scratch.hpp"

namespace pinnfleet {

inline Study study_of(const std::string& text, const std::filesystem::path& folder = {}) {
  return Study(parse_study(text, "study.toml", folder));
}

// The message of the InputError that `action` throws.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "nothing was refused";
}

}  // namespace pinnfleet
