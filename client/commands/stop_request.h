#pragma once

#include <semaphore.h>
#include <unistd.h>

#include <csignal>

namespace muster {

// Catches SIGINT and SIGTERM, on whichever thread they arrive.
class StopRequest {
 public:
  static void Catch() {
    sem_init(&requested_, 0, 0);
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { Make(); });
  }
  static void Make() { sem_post(&requested_); }
  static void Await() { TEMP_FAILURE_RETRY(sem_wait(&requested_)); }

 private:
  static inline sem_t requested_;
};

}  // namespace muster
