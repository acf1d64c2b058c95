// Every elementwise operation of a program, with libm's answer and arguments from its whole range.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "kernels/backend.hpp"

namespace pinnfleet::suite {

using Arguments = std::array<double, 3>;

struct Operation {
  Op op;
  std::string name;
  int arity;
  double (*exact)(double a, double b, double c);
};

std::vector<Operation> operations();

// The table that Op::table and Op::table_slope are tested on, as Program::tables.
std::vector<double> test_table();

// Zero, infinities, NaN and the limits of the functions' ranges, then about `count` others, all exact in `precision`.
// None is subnormal, since the CPU backend flushes those to zero.
std::vector<Arguments> arguments_for(const Operation& operation, Precision precision, int count);

// Fails the test unless `actual` is libm's answer to within a few units in the last place.
void expect_matches_libm(const Operation& operation, Precision precision, const Arguments& arguments, double actual);

}  // namespace pinnfleet::suite
