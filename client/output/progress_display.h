#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "common/clock.h"
#include "proto/job.pb.h"

namespace muster {

// The columns of the terminal on `descriptor`, or 0 if it is not one that can redraw a line.
int TerminalWidth(int descriptor);

// Shows a job's course: why it waits, its mesh and groups, its data, and its rounds. The rounds are
// a bar that is redrawn on a terminal, and otherwise a line for each tenth of them.
class ProgressDisplay {
 public:
  ProgressDisplay(std::ostream& out, int terminal_width) : out_(out), width_(terminal_width) {}
  ~ProgressDisplay() { EndBar(); }

  void Show(const v1::Job& job);

 private:
  void ShowMesh(const v1::Job& job);
  void ShowRound(const v1::Progress& progress);
  void PrintLine(const std::string& line);
  void EndBar();

  std::ostream& out_;
  int width_;
  bool bar_is_open_ = false;

  // What has been shown.
  struct Shown {
    std::string waiting_for;
    int recoveries = 0;
    int workers = 0;
    bool data = false;
    std::vector<std::string> notes;
    int tenths = 0;
  } shown_;
  Instant last_line_ = Now();
};

}  // namespace muster
