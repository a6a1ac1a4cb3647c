#pragma once

#include <optional>
#include <string>
#include <vector>

namespace muster {

// The reply to a Diagnose request, for a member that is known to wait.
struct Diagnosis {
  // Who has reached what the member waits in, and who has not.
  std::string description;
  // A spare waits for a place in a full world, which is no hang.
  bool is_spare = false;
};

// To and from a reply's values, as member.proto lays them out.
inline std::vector<std::string> ToValues(const Diagnosis& diagnosis) {
  if (!diagnosis.is_spare) return {diagnosis.description};
  return {diagnosis.description, "spare"};
}

inline std::optional<Diagnosis> DiagnosisIn(const auto& values) {
  if (values.empty()) return std::nullopt;
  return Diagnosis{.description = values[0], .is_spare = values.size() > 1};
}

}  // namespace muster
