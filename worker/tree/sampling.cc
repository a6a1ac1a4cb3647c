#include "worker/tree/sampling.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace muster {

Draw Draw::WithChance(uint64_t key, double chance) {
  return chance < 1 ? Draw{key, static_cast<uint64_t>(chance * 0x1p64)} : Draw();
}

Draw Draw::Share(uint64_t key, std::span<const int> among, double share) {
  const int64_t count = std::max<int64_t>(1, std::llround(share * among.size()));
  if (count >= std::ssize(among)) return {};
  std::vector<uint64_t> hashes;
  hashes.reserve(among.size());
  for (const int value : among) hashes.push_back(Hash(key, value));
  std::ranges::nth_element(hashes, hashes.begin() + count - 1);
  return {key, hashes[count - 1]};
}

}  // namespace muster
