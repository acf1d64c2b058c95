#include "drivers/report/tsne.hpp"

#include <algorithm>
#include <cmath>

#include "engine/starts.hpp"

namespace pinnfleet::report {
namespace {

double squared_distance(std::span<const double> points, std::size_t dimensions, std::size_t i, std::size_t j) {
  double sum = 0;
  for (std::size_t k = 0; k < dimensions; ++k) {
    const double difference = points[i * dimensions + k] - points[j * dimensions + k];
    sum += difference * difference;
  }
  return sum;
}

// The joint probabilities. Each point's Gaussian is as wide as gives the perplexity, found by bisecting its logarithm.
std::vector<double> neighbour_affinities(std::span<const double> points, std::size_t dimensions, std::size_t count) {
  const double wanted_entropy = std::log(std::clamp(double(count - 1) / 3, 1.0, 30.0));
  std::vector<double> joint(count * count);
  std::vector<double> squares(count);
  std::vector<double> weights(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) squares[j] = j == i ? 1e100 : squared_distance(points, dimensions, i, j);
    const double nearest = std::ranges::min(squares);
    double log_precision = 0;
    double total = 0;
    for (int halving = 0; halving < 20; ++halving) {
      const double precision = std::exp(log_precision);
      double energy = total = 0;
      for (std::size_t j = 0; j < count; ++j) {
        total += weights[j] = std::exp(-precision * (squares[j] - nearest));
        energy += weights[j] * precision * (squares[j] - nearest);
      }
      log_precision += std::ldexp(std::log(total) + energy / total > wanted_entropy ? 32 : -32, -halving);
    }
    for (std::size_t j = 0; j < count; ++j) {
      joint[i * count + j] += weights[j] / total / double(2 * count);
      joint[j * count + i] += weights[j] / total / double(2 * count);
    }
  }
  return joint;
}

}  // namespace

std::vector<double> tsne(std::span<const double> points, std::size_t dimensions) {
  const std::size_t count = points.size() / dimensions;
  std::vector<double> map(2 * count);
  if (count < 2) return map;
  for (std::size_t k = 0; k < map.size(); ++k) map[k] = 1e-2 * standard_normal(0, 0, k);
  const std::vector<double> joint = neighbour_affinities(points, dimensions, count);
  std::vector<double> kernel(count * count);
  std::vector<double> velocity(map.size());
  for (int iteration = 0; iteration < 400; ++iteration) {
    const bool early = iteration < 100;
    const double exaggeration = early ? 4 : 1;
    double total = 0;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        total += 2 * (kernel[i * count + j] = kernel[j * count + i] = 1 / (1 + squared_distance(map, 2, i, j)));
      }
    }
    for (std::size_t k = 0; k < map.size(); ++k) {
      double force = 0;
      for (std::size_t j = 0, pair = k / 2 * count; j < count; ++j, ++pair) {
        force += (exaggeration * joint[pair] - kernel[pair] / total) * kernel[pair] * (map[2 * j + k % 2] - map[k]);
      }
      velocity[k] = (early ? 0.5 : 0.8) * velocity[k] + double(count) / exaggeration * force;
    }
    for (std::size_t k = 0; k < map.size(); ++k) map[k] += velocity[k];
  }
  return map;
}

}  // namespace pinnfleet::report
