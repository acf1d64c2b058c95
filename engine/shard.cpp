#include "engine/shard.hpp"

#include "engine/settings.hpp"
#include "engine/text.hpp"

namespace pinnfleet {

Shard Shard::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) throw InputError("'" + std::string(text) + "' is not I/N, such as 0/4");
  const std::int64_t count = parse_integer(text.substr(slash + 1), 1, max_runs);
  return {with_place("shards count from 0", [&] { return parse_integer(text.substr(0, slash), 0, count - 1); }), count};
}

}  // namespace pinnfleet
