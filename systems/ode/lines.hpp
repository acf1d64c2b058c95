// From a model's text to the lines that define something: joined, without comments, with arrays expanded.
#pragma once

#include <vector>

#include "systems/model.hpp"
#include "systems/ode/source.hpp"

namespace pinnfleet::ode {

// `none` is for definitions, which have no keyword.
enum class Keyword { none, parameter, number, initial, aux, table, special, option };

struct KeywordLine {
  Keyword keyword = Keyword::none;
  Line rest;
};

// Reads up to `done`. Refuses what is no ordinary differential equation, naming all such features of the file at once.
std::vector<KeywordLine> defining_lines(Source& source, const std::string& name, std::string_view text,
                                        const TableReader& read_file);

}  // namespace pinnfleet::ode
