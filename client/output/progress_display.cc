#include "client/output/progress_display.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <absl/strings/str_format.h>

#include "common/printable.h"
#include "proto/groups.h"
#include "proto/member.pb.h"
#include "worker/daemon/job/mesh.h"

namespace muster {
namespace {

constexpr int kBarCells = 24;
constexpr size_t kMostGroupsShown = 8;
constexpr Duration kLongestSilence = std::chrono::seconds(30);

std::string DescribeGroups(const DeviceMatrix& mesh, int axis) {
  const std::vector<std::vector<int>> groups = *mesh.AllGroupsAlong({&axis, 1});
  std::string line = absl::StrFormat("  groups along %-9s", mesh.shape()[axis].name + ":");
  for (size_t i = 0; i < std::min(groups.size(), kMostGroupsShown); ++i) {
    line += " " + FormatRanks(CompressRanks(groups[i]));
  }
  if (groups.size() > kMostGroupsShown) {
    absl::StrAppendFormat(&line, " and %d more", groups.size() - kMostGroupsShown);
  }
  return line;
}

}  // namespace

int TerminalWidth(int descriptor) {
  constexpr int kUsualWidth = 80;
  const char* type = std::getenv("TERM");
  winsize size = {};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
  if (type != nullptr && std::string_view(type) == "dumb") return 0;
  return size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

void ProgressDisplay::Show(const v1::Job& job) {
  if (std::exchange(shown_.recoveries, job.recoveries()) < job.recoveries()) {
    PrintLine(
        absl::StrFormat("recovering from round %d: %s", job.stored_rounds(), job.last_loss()));
  }
  if (std::exchange(shown_.waiting_for, job.waiting_for()) != job.waiting_for() &&
      !job.waiting_for().empty()) {
    PrintLine("waiting for " + job.waiting_for());
  }
  if (job.workers() > 0 && std::exchange(shown_.workers, job.workers()) != job.workers()) {
    ShowMesh(job);
  }
  if (!job.has_progress()) return;
  const v1::Progress& progress = job.progress();
  if (!std::exchange(shown_.data, true)) {
    PrintLine(absl::StrFormat("loaded %d rows and %d features in %.2f s", progress.rows(),
                              progress.features(), progress.load_seconds()));
  }
  // The last note names any mesh that the workers have chosen, which a new epoch chooses afresh.
  for (int i = 0; i < progress.notes_size(); ++i) {
    if (i == std::ssize(shown_.notes)) shown_.notes.emplace_back();
    if (std::exchange(shown_.notes[i], progress.notes(i)) != progress.notes(i)) {
      PrintLine("  " + progress.notes(i));
    }
  }
  ShowRound(progress);
}

void ProgressDisplay::ShowMesh(const v1::Job& job) {
  const bool on_gpus = job.device() == v1::DEVICE_KIND_CUDA;
  if (ChoosesMesh(job.workers(), job.spec().feature_blocks(), on_gpus)) {
    return PrintLine(absl::StrFormat("%d CPU workers", job.workers()));
  }
  const absl::StatusOr<DeviceMatrix> mesh = JobMesh(job.workers(), job.spec().feature_blocks());
  if (!mesh.ok()) return;
  PrintLine(absl::StrFormat("%s of %s workers", DescribeJobMesh(*mesh), on_gpus ? "GPU" : "CPU"));
  if (mesh->size() == 1) return;
  for (const int axis : {kRowAxis, kFeatureAxis}) PrintLine(DescribeGroups(*mesh, axis));
}

void ProgressDisplay::ShowRound(const v1::Progress& progress) {
  const int64_t total = std::max(progress.total_rounds(), 1);
  const int64_t round = std::clamp<int64_t>(progress.round(), 0, total);
  std::string line = absl::StrFormat("round %d/%d", round, total);
  for (const v1::Metric& metric : progress.metrics()) {
    absl::StrAppendFormat(&line, "  %s %.6g", metric.name(), metric.value());
  }

  if (width_ > 0) {
    const std::string filled(kBarCells * round / total, '#');
    line = absl::StrFormat("[%-*s] %s", kBarCells, filled, Printable(line));
    // A line that wraps cannot be redrawn.
    out_ << "\r" + line.substr(0, width_ - 1) + "\x1b[K" << std::flush;
    bar_is_open_ = true;
  } else if (const int tenths = 10 * round / total;
             tenths > shown_.tenths || Now() - last_line_ > kLongestSilence) {
    shown_.tenths = tenths;
    PrintLine(line);
  }
}

void ProgressDisplay::PrintLine(const std::string& line) {
  EndBar();
  out_ << Printable(line) + "\n";
  last_line_ = Now();
}

void ProgressDisplay::EndBar() {
  if (std::exchange(bar_is_open_, false)) out_ << '\n';
}

}  // namespace muster
