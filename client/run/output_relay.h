#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include <absl/status/statusor.h>

#include "common/clock.h"
#include "common/file_descriptor.h"

namespace muster::run {

// Copies what is written to a pipe to one of this process's outputs, a whole line at a time and
// each with a prefix. A carriage return ends a line too, so that progress bars move.
class OutputRelay {
 public:
  // A longer line is broken.
  static constexpr size_t kMaxLineBytes = 1 << 20;

  // Sets `inlet` to the end of the pipe that is written to.
  static absl::StatusOr<std::unique_ptr<OutputRelay>> Start(int output, std::string prefix,
                                                            FileDescriptor& inlet);
  // Copies what is in the pipe first.
  ~OutputRelay();

  // From then on, every relay drops what its output does not take, instead of waiting for a reader.
  static void StopWaitingAt(Instant time);
  // Waits as a relay does until `output` has room for a line. If it never has, all that this
  // process writes there from then on is dropped.
  static void DropUnlessRead(int output);

  void SetPrefix(std::string prefix);
  // The start of the last line that was not blank, of all that has been written so far.
  std::string LastLine();

 private:
  OutputRelay(int output, std::string prefix, FileDescriptor pipe, FileDescriptor stop);

  void Copy();
  // These need mutex_. The first returns the lines that `bytes` complete, with their prefixes.
  std::string TakeLines(std::string_view bytes);
  std::string EndLine(char ending);

  const int output_;
  const FileDescriptor stop_;

  std::mutex mutex_;
  std::string prefix_;
  FileDescriptor pipe_;
  std::string line_;
  bool after_return_ = false;
  std::string last_line_;

  std::jthread thread_;
};

}  // namespace muster::run
