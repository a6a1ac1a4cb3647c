// LambdaRank: the derivatives of the rows of one query.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/data/dataset.h"
#include "worker/tree/objective.h"
#include "worker/tree/portable_math.h"

namespace muster {

// As in LightGBM. The rows of a query are ranked by comparing each with every other.
inline constexpr int kMaxQueryRows = 10000;

MUSTER_HOST_DEVICE double RelevanceGain(double label) {
  return static_cast<double>((1U << static_cast<int>(label)) - 1);
}
MUSTER_HOST_DEVICE double PositionDiscount(int position) { return 1 / Log2(position + 2); }

// Its rows, or 0 if the shard has no queries.
uint32_t LongestQuery(const Shard& shard);
// By query: the discounted gain of its first `positions` rows when they are sorted best first.
std::vector<double> IdealGains(const Shard& shard, int positions);

// What a shard's queries need that does not change from round to round.
struct RankingTables {
  RankingTables(const Shard& shard, const Loss& loss);

  std::vector<double> discounts;            // By position, for the longest query.
  std::vector<double> inverse_ideal_gains;  // By query. 0 if it has no relevant row.
};

// A row's place in its query: by falling score, and then by row.
MUSTER_HOST_DEVICE int64_t PositionOf(const double* scores, int64_t rows, int64_t row) {
  const double score = scores[row];
  int64_t ahead = 0;
  for (int64_t other = 0; other < rows; ++other) {
    const double rival = scores[other];
    ahead += (other < row ? rival >= score : rival > score) ? 1 : 0;
  }
  return ahead;
}

// A row at its position.
struct Contender {
  double score;
  double strength;
  double gain;
  double discount;
};

// What a pair adds to its lower row's gradient and hessian.
struct Force {
  double pull;
  double curvature;

  MUSTER_HOST_DEVICE Force operator+(Force other) const {
    return {pull + other.pull, curvature + other.curvature};
  }
};

// The sums over the rows below one. They are integers, so that their order may vary.
struct PullSums {
  static constexpr double kUnits = 0x1p36;

  int64_t pull;
  int64_t curvature;
  int64_t magnitude;

  MUSTER_HOST_DEVICE void Add(Force force) {
    pull += RoundToInt(force.pull * kUnits);
    curvature += RoundToInt(force.curvature * kUnits);
    magnitude += RoundToInt(__builtin_fabs(force.pull) * kUnits);
  }
  MUSTER_HOST_DEVICE Force OnLeader() const {
    return {-(ToDouble(pull) / kUnits), ToDouble(curvature) / kUnits};
  }
};

// The rows at the first positions are leaders, and each forms a pair with every row below it. A row
// sums the forces from the leaders above it in their order, and then its own as a leader.
class QueryFormulas {
 public:
  MUSTER_HOST_DEVICE QueryFormulas(const Loss& loss, double top_score, double bottom_score,
                                   double inverse_ideal_gain)
      : loss_(loss), top_score_(top_score), inverse_ideal_gain_(inverse_ideal_gain) {
    if (loss.lambdarank_norm && top_score != bottom_score) {
      least_damping_ = 0.01;
      damping_slope_ = 1;
    }
  }

  MUSTER_HOST_DEVICE int Leaders(int rows) const {
    return rows < loss_.lambdarank_truncation_level ? rows : loss_.lambdarank_truncation_level;
  }
  MUSTER_HOST_DEVICE double Strength(double score) const {
    return Exp(Clamp(loss_.sigmoid * (score - top_score_), -600, 0));
  }

  MUSTER_HOST_DEVICE Force Between(const Contender& upper, const Contender& lower) const {
    // What swapping the two would cost in NDCG: negative if they are now the wrong way round.
    const double stake =
        (upper.gain - lower.gain) * (upper.discount - lower.discount) * inverse_ideal_gain_;
    const double damping = least_damping_ + damping_slope_ * (upper.score - lower.score);
    const double inverse = 1 / ((upper.strength + lower.strength) * damping);
    const double pull = stake * ((stake > 0 ? lower.strength : upper.strength) * inverse);
    const double right = (stake > 0 ? upper.strength : lower.strength) * inverse * damping;
    return {pull, __builtin_fabs(pull) * right};
  }

  // From the sum of all the leaders' PullSums::magnitude.
  MUSTER_HOST_DEVICE double Norm(int64_t magnitude) const {
    const double total = 2 * loss_.sigmoid * ToDouble(magnitude) / PullSums::kUnits;
    return loss_.lambdarank_norm && total > 0 ? Log2(1 + total) / total : 1;
  }
  MUSTER_HOST_DEVICE Derivatives Finish(Force sum, double norm, double weight) const {
    const double factor = loss_.sigmoid * norm * weight;
    return {static_cast<float>(sum.pull * factor),
            static_cast<float>(sum.curvature * factor * loss_.sigmoid)};
  }

 private:
  Loss loss_;
  double top_score_;
  double inverse_ideal_gain_;
  double least_damping_ = 1;
  double damping_slope_ = 0;
};

}  // namespace muster
