#pragma once

#include <cxxabi.h>
#include <unistd.h>

#include <absl/cleanup/cleanup.h>
#include <nanobind/nanobind.h>

namespace muster::python {

// Releases the GIL for as long as it lives. Unlike nanobind's guards, it is safe in daemon threads.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { Retake(); }

  // Holds the GIL again while `code` runs.
  void Except(const auto& code) const {
    Retake();
    const absl::Cleanup release = [] { PyEval_SaveThread(); };
    SleepIfPythonEnds(code);
  }

 private:
  // Before 3.14, Python unwinds a thread that wants the GIL while the program is ending, and the
  // destructors on its stack then abort the process. Here it sleeps, as it does in later versions.
  static void SleepIfPythonEnds(const auto& code) {
    try {
      code();
    } catch (const abi::__forced_unwind&) {
      while (true) pause();
    }
  }

  void Retake() const {
    SleepIfPythonEnds([this] { PyEval_RestoreThread(thread_); });
  }

  PyThreadState* const thread_ = PyEval_SaveThread();
};

}  // namespace muster::python
