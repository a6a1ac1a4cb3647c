#pragma once

#include <vector>

namespace muster {

struct QuadraturePoint {
  double t;
  double weight;
};

// A Gauss-Legendre rule on (0, 1) that integrates, to a double's precision, any product of up to
// `degree` linear factors that are not negative there.
std::vector<QuadraturePoint> QuadratureForProducts(int degree);

}  // namespace muster
