// Loss curves, of a bounded size however long a job runs.
#pragma once

#include <string>

#include "proto/job.pb.h"

namespace muster {

using Curves = google::protobuf::RepeatedPtrField<v1::Curve>;

inline constexpr int kMaxCurves = 16;
inline constexpr int kMaxCurvePoints = 256;

// Ignores a round that is not past the curve's end, and a metric that finds no room. A full curve
// is thinned evenly, and keeps both of its ends.
void AddPoint(const std::string& metric, int round, float value, Curves& curves);
void AddPoints(const Curves& points, Curves& curves);

}  // namespace muster
