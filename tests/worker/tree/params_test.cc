#include "worker/tree/params.h"

#include <map>
#include <string>

#include <gmock/gmock.h>

namespace muster {
namespace {

using testing::HasSubstr;

std::string Refusal(const std::string& name, const std::string& value) {
  std::map<std::string, std::string> values = {{"objective", "regression"}};
  values[name] = value;
  return std::string(ParseTrainParams(values).status().message());
}

TEST(Params, TakeLightGbmsNamesAndAliases) {
  const TrainParams params = ParseTrainParams({{"application", "lambdarank"},
                                               {"reg_alpha", "2.5"},
                                               {"ndcg_at", "1,10"},
                                               {"mc", "[1, 0, -1]"},
                                               {"boosting_type", "gbdt"},
                                               {"linear_tree", "False"},
                                               {"verbose", "-1"}})
                                 .value();
  EXPECT_EQ(params.split.lambda_l1, 2.5);
  EXPECT_THAT(params.monotone_constraints, testing::ElementsAre(1, 0, -1));
  ASSERT_EQ(params.metrics.size(), 2);
  EXPECT_EQ(MetricName(params.metrics[1]), "ndcg@10");
}

TEST(Params, RefuseWhatTheyCannotHonour) {
  EXPECT_THAT(Refusal("objective", "fair"), HasSubstr("objective 'fair' is not supported"));
  EXPECT_THAT(Refusal("num_leafs", "3"), HasSubstr("did you mean num_leaves?"));
  EXPECT_THAT(Refusal("boosting", "dart"), HasSubstr("boosting=dart is not supported"));
  EXPECT_THAT(Refusal("label_gain", "0,1"), HasSubstr("label_gain is not supported"));
  EXPECT_THAT(Refusal("loss", "binary"), HasSubstr("objective is given as both"));
  EXPECT_THAT(Refusal("num_leaves", "1"), HasSubstr("num_leaves must be a whole number from 2"));
  EXPECT_THAT(Refusal("max_depth", "2.5"), HasSubstr("max_depth must be a whole number"));
  EXPECT_THAT(Refusal("learning_rate", "nan"), HasSubstr("learning_rate must be a number above 0"));
  EXPECT_THAT(Refusal("metric", "ndcg"), HasSubstr("ndcg does not suit the objective"));
  EXPECT_THAT(Refusal("subsample", "0.5"), HasSubstr("needs bagging_freq"));
  EXPECT_THAT(Refusal("is_unbalance", "true"), HasSubstr("for the binary objective"));
}

}  // namespace
}  // namespace muster
