// What clients, the coordinator and workers all need to know of a v1::Collective.
#pragma once

#include <cstdint>
#include <string>

#include "proto/task.pb.h"

namespace muster {

// Such as "all-reduce", "float32", "sum" and "slow-rank".
std::string Name(v1::Collective::Kind kind);
std::string Name(v1::Collective::Type type);
std::string Name(v1::Collective::Op op);
std::string Name(v1::CheckReport::Finding::Kind kind);

bool Reduces(v1::Collective::Kind kind);
// Whether the root's input is the only one.
bool StartsAtRoot(v1::Collective::Kind kind);

struct ElementType {
  // The field of a Tensor that lists such elements.
  enum class Form { kFloats, kInts, kUints };

  Form form;
  int bytes;
};

// For a valid type.
ElementType Describe(v1::Collective::Type type);

// The elements that a group rank gives and gets. `collective` and `count` are as in a Task.
int64_t InputCount(const v1::Collective& collective, int64_t count, int rank);
int64_t OutputCount(const v1::Collective& collective, int64_t count, int rank);

}  // namespace muster
