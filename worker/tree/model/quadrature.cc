#include "worker/tree/model/quadrature.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace muster {
namespace {

constexpr int kNewtonSteps = 6;

// The Legendre polynomial of degree n at x, and its derivative.
std::pair<double, double> Legendre(int n, double x) {
  double previous = 1;
  double value = x;
  for (int k = 2; k <= n; ++k) {
    previous = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * previous) / k);
  }
  return {value, n * (x * value - previous) / (x * x - 1)};
}

}  // namespace

std::vector<QuadraturePoint> QuadratureForProducts(int degree) {
  // n points are exact below degree 2n. Such a product's Legendre coefficient of degree m is at
  // most about exp(-m^2 / degree), so long products need fewer: 3.5 sqrt(degree) leave out
  // exp(-49).
  const int n = std::min(degree / 2, static_cast<int>(3.5 * std::sqrt(degree))) + 1;
  std::vector<QuadraturePoint> points;
  for (int i = 0; i < n; ++i) {
    double x = std::cos(std::numbers::pi * (i + 0.75) / (n + 0.5));
    for (int step = 0; step < kNewtonSteps; ++step) {
      const auto [value, slope] = Legendre(n, x);
      x -= value / slope;
    }
    const double slope = Legendre(n, x).second;
    points.push_back({(1 + x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return points;
}

}  // namespace muster
