#pragma once

#include <cstddef>
#include <memory>

#include "common/file_descriptor.h"
#include "worker/comm/host/link.h"

namespace muster {

// Memory for one link. It has no name and takes no room in /dev/shm, so it ends with the two
// processes, however they end. Not valid on failure.
FileDescriptor CreateLinkMemory(size_t capacity);

// Messages go through `memory`. The connected `socket` wakes a sleeping peer, and tells when the
// peer has gone. Null on failure.
std::unique_ptr<Link> MakeSharedMemoryLink(const FileDescriptor& memory, FileDescriptor socket,
                                           int peer, const LinkOptions& options);

}  // namespace muster
