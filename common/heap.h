#pragma once

#include <malloc.h>

namespace muster {

// Gives the heap's free pages back to the system.
inline void ReleaseFreedMemory() {
  // Under AddressSanitizer glibc's heap is unused, and threads that trim it race to set it up.
#ifndef __SANITIZE_ADDRESS__
  malloc_trim(0);
#endif
}

}  // namespace muster
