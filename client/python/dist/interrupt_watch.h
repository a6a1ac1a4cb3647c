#pragma once

#include <semaphore.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

namespace muster::python {

// Python runs its signal handlers only once the main thread is back from C++, and a wait inside
// Gloo can be ended only from another thread. This is that thread.
//
// It calls `break_off` if a wait outlasts Ctrl-C by a moment. A program with its own handler may
// want the wait to finish, so there it takes a second Ctrl-C.
class InterruptWatch {
 public:
  // Watches while it lives, if this is the main thread. Needs the GIL to be made.
  class Wait {
   public:
    explicit Wait(InterruptWatch& watch);
    Wait(const Wait&) = delete;
    ~Wait();

   private:
    InterruptWatch* watch_ = nullptr;
  };

  explicit InterruptWatch(std::function<void()> break_off);
  ~InterruptWatch();

 private:
  sem_t interrupted_;
  std::atomic<int> presses_left_ = 0;
  std::atomic<uint64_t> steps_ = 0;  // Odd inside a wait.
  std::jthread thread_;
};

}  // namespace muster::python
