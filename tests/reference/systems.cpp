#include "tests/reference/systems.hpp"

#include <sstream>

namespace pinnfleet::oracle {

using Parameters = std::vector<double>;

System pitchfork() {
  return {
      "pitchfork", "",
      {1},         {0.1},
      {},          [](double, const Numbers& u, const Parameters&) -> Numbers {
            return {u[0] - u[0] * u[0] * u[0]}; }};
}

System duffing() {
  return {"duffing",
          "",
          {2},
          {0.3, 0},
          {},
          [](double, const Numbers& u, const Parameters&) -> Numbers {
            return {u[0] - u[1] - u[0] * u[0] * u[0]}; }};
}

System van_der_pol() {
  return {"van-der-pol", "", {2}, {0.3, 0}, {}, [](double, const Numbers& u, const Parameters&) -> Numbers {
            return {(1 - u[0] * u[0]) * u[1] - u[0]};
          }};
}

System lotka_volterra() {
  return {"lotka-volterra", "", {1, 1}, {0.2, 0.1}, {}, [](double, const Numbers& u, const Parameters&) -> Numbers {
            return {u[0] * (3 - u[0] - 2 * u[1]), u[1] * (2 - u[0] - u[1])};
          }};
}

std::vector<System> paper_systems() { return {pitchfork(), duffing(), van_der_pol(), lotka_volterra()}; }

System driven_pendulum() {
  const auto rates = [](double t, const Numbers& u, const Parameters& p) -> Numbers {
    return {-p[0] * tanh(u[1]) - sin(u[0]) + p[1] * cos(1.5 * t) * exp(-u[0] * u[0])};
  };
  const char* text = "par drag=1, force=1\nx''=-drag*tanh(x')-sin(x)+force*cos(1.5*t)*exp(-x^2)\n";
  return {"driven-pendulum", text, {2}, {0.8, -0.2}, {-0.25, 0.5}, rates};
}

System third_order() {
  const auto rates = [](double, const Numbers& u, const Parameters&) -> Numbers {
    return {-0.5 * u[2] + u[1] * u[1] - u[0]};
  };
  return {"third-order", "x'''=-0.5*x''+x'*x'-x\n", {3}, {0.3, -0.2, 0.1}, {}, rates};
}

System fourth_order() {
  const auto rates = [](double, const Numbers& u, const Parameters&) -> Numbers {
    return {u[0] - u[0] * u[2] - 0.25 * u[3] + sin(u[1])};
  };
  return {"fourth-order", "x''''=x-x*x''-0.25*x'''+sin(x')\n", {4}, {0.3, -0.2, 0.1, 0.05}, {}, rates};
}

System mixed_orders() {
  const auto rates = [](double, const Numbers& u, const Parameters&) -> Numbers {
    return {u[0] * u[2] + u[4], u[0] - u[3] * u[5] - u[1], u[4] - u[1] * u[1] - 0.5 * u[5]};
  };
  const char* text = "x'=x*y'+z\ny'''=x-y''*z'-y\nz''=z-y^2-0.5*z'\n";
  return {"mixed-orders", text, {1, 3, 2}, {0.4, 0.3, -0.2, 0.1, -0.5, 0.2}, {}, rates};
}

System lorenz() {
  const auto rates = [](double, const Numbers& u, const Parameters& p) -> Numbers {
    return {10 * (u[1] - u[0]), u[0] * (p[0] - u[2]) - u[1], u[0] * u[1] - 8 * u[2] / 3};
  };
  const char* text = "par rho=1\nx'=10*(y-x)\ny'=x*(rho-z)-y\nz'=x*y-8*z/3\n";
  return {"lorenz", text, {1, 1, 1}, {0.1, 0.1, 0.2}, {28}, rates};
}

System sir() {
  const auto rates = [](double, const Numbers& u, const Parameters&) -> Numbers {
    return {-2 * u[0] * u[1], 2 * u[0] * u[1] - 0.5 * u[1], 0.5 * u[1]};
  };
  return {"sir", "s'=-2*s*i\ni'=2*s*i-0.5*i\nr'=0.5*i\n", {1, 1, 1}, {0.9, 0.1, 0}, {}, rates};
}

System ring(int size) {
  std::ostringstream text;
  std::vector<double> x0;
  for (int i = 0; i < size; ++i) {
    text << 'x' << i << "'=0.5*x" << i << "-x" << i << "^3+x" << (i + 1) % size << "-0.25*x" << (i + size - 1) % size
         << '\n';
    x0.push_back(0.5 * std::sin(1.0 + i));
  }
  const auto rates = [size](double, const Numbers& u, const Parameters&) {
    Numbers f(size);
    for (int i = 0; i < size; ++i) {
      f[i] = 0.5 * u[i] - u[i] * u[i] * u[i] + u[(i + 1) % size] - 0.25 * u[(i + size - 1) % size];
    }
    return f;
  };
  return {"ring", text.str(), std::vector(size, 1), x0, {}, rates};
}

System steep(double a, double b, double c) {
  const auto rates = [](double, const Numbers& u, const Parameters& p) -> Numbers {
    return {sin(p[0] * u[0]) + tanh(p[1] * u[0]) + exp(-p[2] * u[0] * u[0])};
  };
  return {"steep", "par a=1, b=1, c=1\nx'=sin(a*x)+tanh(b*x)+exp(-c*x^2)\n", {1}, {2}, {a, b, c}, rates};
}

}  // namespace pinnfleet::oracle
