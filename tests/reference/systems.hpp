// Systems written twice: as a model for the product, and as C++ for the reference.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/reference/numbers.hpp"

namespace pinnfleet::oracle {

// The outer slope runs along a state, for the Jacobian, and the inner one along an output of the network.
using Number = Dual<Dual<double>>;
using Numbers = std::vector<Number>;

struct System {
  std::string name;
  std::string text;         // empty for a built-in model
  std::vector<int> orders;  // of each variable's equation
  std::vector<double> x0;
  std::vector<double> parameters;  // empty for the model's defaults
  // The right-hand side of each variable's equation.
  std::function<Numbers(double t, const Numbers& state, const std::vector<double>& parameters)> rates;
};

System pitchfork();
System duffing();
System van_der_pol();
System lotka_volterra();
std::vector<System> paper_systems();

// Of second order, with parameters, t and transcendental terms.
System driven_pendulum();
System third_order();
System fourth_order();
// Equations of first, third and second order.
System mixed_orders();
System lorenz();
// An epidemic. It conserves the population, so its Jacobian always has the eigenvalue zero.
System sir();
// `size` bistable cells, each driven by its neighbours in a ring.
System ring(int size);
// x' = sin(a·x) + tanh(b·x) + exp(-c·x²), where large parameters give the functions large arguments.
System steep(double a, double b, double c);

}  // namespace pinnfleet::oracle
