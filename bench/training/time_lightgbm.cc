// LightGBM's C interface as a program. It stands in for LightGBM's command, which its wheel lacks,
// and needs none of its headers.
//
//   time_lightgbm LIBRARY train DATA MODEL PARAMS ROUNDS
//   time_lightgbm LIBRARY predict|explain MODEL DATA PARAMS OUTPUT
//   time_lightgbm LIBRARY rows MODEL MATRIX    Prints the seconds to predict the rows one by one.
#include <dlfcn.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "bench/training/timed_rows.h"

namespace muster {
namespace {

constexpr int kNormal = 0;
constexpr int kContributions = 3;
constexpr int kFloat64 = 1;
constexpr int kAllRounds = -1;

class Library {
 public:
  explicit Library(const char* path) : handle_(dlopen(path, RTLD_LAZY)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }

  template <typename... Arguments>
  auto Find(const std::string& name) const {
    void* function = dlsym(handle_, ("LGBM_" + name).c_str());
    if (function == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<int (*)(Arguments...)>(function);
  }

  template <typename... Arguments>
  void Call(const std::string& name, Arguments... arguments) const {
    if (Find<Arguments...>(name)(arguments...) != 0) throw std::runtime_error(name + " failed");
  }

  void* LoadModel(const char* path) const {
    void* booster = nullptr;
    int rounds = 0;
    Call("BoosterCreateFromModelfile", path, &rounds, &booster);
    return booster;
  }

 private:
  void* handle_;
};

void Train(const Library& lightgbm, const char* path, const char* model, const char* params,
           int rounds) {
  void* data = nullptr;
  void* booster = nullptr;
  lightgbm.Call("DatasetCreateFromFile", path, params, nullptr, &data);
  lightgbm.Call("BoosterCreate", data, params, &booster);
  for (int round = 0, finished = 0; round < rounds; ++round) {
    lightgbm.Call("BoosterUpdateOneIter", booster, &finished);
  }
  lightgbm.Call("BoosterSaveModel", booster, 0, kAllRounds, 0, model);
}

void TimeRows(const Library& lightgbm, void* booster, const std::vector<double>& values) {
  int width = 0;
  void* prepared = nullptr;
  lightgbm.Call("BoosterGetNumFeature", booster, &width);
  lightgbm.Call("BoosterPredictForMatSingleRowFastInit", booster, kNormal, 0, kAllRounds, kFloat64,
                width, "num_threads=1", &prepared);
  const auto predict =
      lightgbm.Find<void*, const void*, int64_t*, double*>("BoosterPredictForMatSingleRowFast");
  PrintSecondsOf([&] {
    int64_t count = 0;
    double result = 0;
    for (size_t i = 0; i < values.size(); i += width)
      predict(prepared, &values[i], &count, &result);
  });
}

void Run(std::span<char*> words) {
  const std::string stage = words.size() > 2 ? words[2] : "";
  if (words.size() != (stage == "rows" ? 5 : 7)) throw std::runtime_error("wrong arguments");
  const Library lightgbm(words[1]);
  if (stage == "train") {
    Train(lightgbm, words[3], words[4], words[5], std::stoi(words[6]));
  } else if (stage == "rows") {
    TimeRows(lightgbm, lightgbm.LoadModel(words[3]), ReadRows(words[4]));
  } else {
    lightgbm.Call("BoosterPredictForFile", lightgbm.LoadModel(words[3]), words[4], /*header*/ 1,
                  stage == "explain" ? kContributions : kNormal, 0, kAllRounds, words[5], words[6]);
  }
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  try {
    muster::Run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "time_lightgbm: " << error.what() << '\n';
    return 1;
  }
}
