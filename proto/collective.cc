#include "proto/collective.h"

#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace muster {
namespace {

using v1::Collective;

// "KIND_ALL_REDUCE" gives "all-reduce".
std::string Spell(const std::string& enumerator) {
  const std::string name = enumerator.substr(enumerator.find('_') + 1);
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}});
}

}  // namespace

std::string Name(Collective::Kind kind) { return Spell(Collective::Kind_Name(kind)); }
std::string Name(Collective::Type type) { return Spell(Collective::Type_Name(type)); }
std::string Name(Collective::Op op) { return Spell(Collective::Op_Name(op)); }

std::string Name(v1::CheckReport::Finding::Kind kind) {
  return Spell(v1::CheckReport::Finding::Kind_Name(kind));
}

bool Reduces(Collective::Kind kind) {
  return kind == Collective::KIND_ALL_REDUCE || kind == Collective::KIND_REDUCE ||
         kind == Collective::KIND_REDUCE_SCATTER;
}

bool StartsAtRoot(Collective::Kind kind) {
  return kind == Collective::KIND_BROADCAST || kind == Collective::KIND_SEND;
}

ElementType Describe(Collective::Type type) {
  using enum ElementType::Form;
  constexpr ElementType kInOrder[] = {{kInts, 1},   {kUints, 1}, {kInts, 4},   {kUints, 4},
                                      {kInts, 8},   {kUints, 8}, {kFloats, 2}, {kFloats, 2},
                                      {kFloats, 4}, {kFloats, 8}};
  static_assert(std::size(kInOrder) == Collective::Type_MAX);
  return kInOrder[type - Collective::TYPE_INT8];
}

int64_t InputCount(const Collective& collective, int64_t count, int rank) {
  if (collective.kind() == Collective::KIND_ALL_GATHER) return collective.counts(rank);
  return StartsAtRoot(collective.kind()) && rank != collective.root() ? 0 : count;
}

int64_t OutputCount(const Collective& collective, int64_t count, int rank) {
  switch (collective.kind()) {
    case Collective::KIND_REDUCE:
      return rank == collective.root() ? count : 0;
    case Collective::KIND_SEND:
      return rank == collective.peer() ? count : 0;
    case Collective::KIND_ALL_GATHER:
      return std::reduce(collective.counts().begin(), collective.counts().end());
    case Collective::KIND_REDUCE_SCATTER:
      return collective.counts(rank);
    default:
      return count;
  }
}

}  // namespace muster
