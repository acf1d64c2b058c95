// Bad input from a user, as opposed to a failure of the program or the machine.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pinnfleet {

// The message names the cause and the place. The command line exits with 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// ASCII letters in lower case: names in models ignore letter case.
std::string lower_case(std::string_view text);

// The known name that takes the fewest edits to reach from `name`, ignoring letter case; empty if none is known.
std::string nearest_name(std::string_view name, std::span<const std::string> known);

// "unknown parameter 'mue'; the nearest known one is 'mu'", for `what` = "parameter".
std::string unknown_name_message(std::string_view what, std::string_view name, std::span<const std::string> known);

}  // namespace pinnfleet
