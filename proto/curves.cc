#include "proto/curves.h"

#include <algorithm>
#include <bit>

namespace muster {
namespace {

constexpr size_t kMaxNameBytes = 128;

// Cuts the rounds into equal spans, and keeps the first point of each. A span's length is a power
// of two, so that later cuts fall on earlier ones and the points stay evenly spaced.
void Thin(v1::Curve& curve) {
  constexpr unsigned kMostSpans = kMaxCurvePoints * 3 / 4;
  const int last = curve.rounds_size() - 1;
  const unsigned length = std::bit_ceil(curve.rounds(last) / kMostSpans + 1);
  int kept = 1;
  for (int point = 1; point <= last; ++point) {
    if (point < last && curve.rounds(point) / length == curve.rounds(kept - 1) / length) continue;
    curve.set_rounds(kept, curve.rounds(point));
    curve.set_values(kept++, curve.values(point));
  }
  curve.mutable_rounds()->Truncate(kept);
  curve.mutable_values()->Truncate(kept);
}

}  // namespace

void AddPoint(const std::string& metric, int round, float value, Curves& curves) {
  if (round < 0 || metric.size() > kMaxNameBytes) return;
  auto curve = std::find_if(curves.begin(), curves.end(),
                            [&](const v1::Curve& other) { return other.metric() == metric; });
  if (curve == curves.end()) {
    if (curves.size() >= kMaxCurves) return;
    curves.Add()->set_metric(metric);
    curve = curves.end() - 1;
  }
  if (!curve->rounds().empty() && round <= *curve->rounds().rbegin()) return;
  curve->add_rounds(round);
  curve->add_values(value);
  if (curve->rounds_size() > kMaxCurvePoints) Thin(*curve);
}

void AddPoints(const Curves& points, Curves& curves) {
  for (const v1::Curve& curve : points) {
    for (int i = 0; i < std::min(curve.rounds_size(), curve.values_size()); ++i) {
      AddPoint(curve.metric(), curve.rounds(i), curve.values(i), curves);
    }
  }
}

}  // namespace muster
