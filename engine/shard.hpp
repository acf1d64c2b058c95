// One of several equal parts of a study: the runs whose numbers leave the remainder `index`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pinnfleet {

struct Shard {
  // From "I/N". Throws InputError.
  static Shard parse(std::string_view text);

  [[nodiscard]] std::string text() const { return std::to_string(index) + '/' + std::to_string(count); }
  [[nodiscard]] bool is_whole() const { return count == 1; }
  [[nodiscard]] bool has(std::int64_t run) const { return run % count == index; }
  // How many of its runs have a number below `run`.
  [[nodiscard]] std::int64_t runs_before(std::int64_t run) const { return (run - index + count - 1) / count; }

  std::int64_t index = 0;
  std::int64_t count = 1;
};

}  // namespace pinnfleet
