#include "common/device_matrix.h"

#include <fstream>
#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "common/group_ranks.h"
#include "common/nested_shape.h"
#include "common/status.h"
#include "common/tensor_layout.h"

namespace muster {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Ranks = std::vector<int>;

DeviceMatrix Mesh(std::string_view shape) {
  return DeviceMatrix::Create(ParseMeshShape(shape).value()).value();
}

template <typename T>
std::string MessageOf(const absl::StatusOr<T>& result) {
  return std::string(result.status().message());
}

absl::StatusOr<json> Answer(const json& test) {
  MeshShape shape;
  for (const int extent : test["shape"]) shape.push_back({extent});
  MUSTER_ASSIGN_OR_RETURN(const DeviceMatrix mesh,
                          DeviceMatrix::ForDevices(shape, test["devices"]));
  const int rank = test["rank"];
  const Ranks args = test["args"];
  if (test["op"] == "along_dim") return mesh.GroupAlong(rank, args.at(0));
  if (test["op"] == "along_multi_dim") return mesh.GroupAlong(rank, args);
  if (test["op"] == "tensor_map") return mesh.GroupByTensorMap(rank, args);
  return mesh.AxisGroups(rank);
}

TEST(DeviceMatrix, PassesTheSharedCases) {
  std::ifstream file(MUSTER_SHARED_DIR "/cases/device_matrix.json");
  if (!file) GTEST_SKIP() << "../shared is absent";
  const std::map<std::string, std::string> messages = {
      {"rank_not_in_devices", "is not among the devices|devices, not 0"},
      {"shape_mismatch", "does not fit|has an extent of 0"},
      {"dim_out_of_range", "axis .* is out of range"},
      {"bad_tensor_map", "tensor map entry .* is out of range"}};
  const json cases = json::parse(file);
  ASSERT_FALSE(cases.empty());
  for (const json& test : cases) {
    SCOPED_TRACE(test.dump());
    const absl::StatusOr<json> answer = Answer(test);
    if (test.contains("error")) {
      EXPECT_THAT(MessageOf(answer), testing::ContainsRegex(messages.at(test["error"])));
    } else {
      ASSERT_EQ(answer.status(), absl::OkStatus());
      EXPECT_EQ(answer->dump(), test["expect"].dump());
    }
  }
}

TEST(DeviceMatrix, GroupsFollowTheDeviceList) {
  const DeviceMatrix mesh = DeviceMatrix::ForDevices({{3}, {2}}, {7, 5, 40, 1, 0, 6}).value();
  EXPECT_THAT(mesh.Coordinates(1).value(), ElementsAre(1, 1));
  EXPECT_THAT(mesh.AxisGroups(1).value(), ElementsAre(Ranks{5, 1, 6}, Ranks{40, 1}));
  EXPECT_THAT(mesh.GroupAlong(1, Ranks{}).value(), ElementsAre(1));
  EXPECT_EQ(mesh.GroupAlong(1, Ranks{1, 0, 1}).value(), mesh.devices());
  EXPECT_THAT(mesh.GroupByTensorMap(1, Ranks{-1, 0}).value(), ElementsAre(5, 1, 6));
  EXPECT_THAT(mesh.AllGroupsAlong(Ranks{0}).value(), ElementsAre(Ranks{7, 40, 0}, Ranks{5, 1, 6}));
  EXPECT_THAT(MessageOf(mesh.GroupAlong(2, 0)), HasSubstr("rank 2 is not among"));
}

TEST(DeviceMatrix, NamesAxesAndInfersAnExtent) {
  const MeshShape shape = ParseMeshShape("expert=2, dp=-1,tp=4").value();
  const DeviceMatrix mesh = DeviceMatrix::ForWorld(shape, 24).value();
  EXPECT_EQ(FormatMeshShape(mesh.shape()), "expert=2,dp=3,tp=4");
  EXPECT_EQ(mesh.FindAxis("dp").value(), 1);
  EXPECT_EQ(mesh.FindAxis("2").value(), 2);
  EXPECT_THAT(MessageOf(mesh.FindAxis("pp")), HasSubstr("no axis 'pp'"));
  EXPECT_THAT(MessageOf(DeviceMatrix::ForWorld(shape, 20)), HasSubstr("a multiple of 8"));
  EXPECT_THAT(MessageOf(DeviceMatrix::Create(shape)), HasSubstr("to infer an extent"));
}

TEST(DeviceMatrix, RefusesBadShapesAndLists) {
  for (const char* text : {"", "2x", "x", "2.5", "=2", "dp=", "dp=2xtp=4", "99999999999"}) {
    EXPECT_THAT(MessageOf(ParseMeshShape(text)), HasSubstr("is not a mesh shape")) << text;
  }
  for (const char* text : {"-2x-2", "-1x-1", "0x4", "a=2,a=2", "1a=4", "65536x65536x4", "3"}) {
    EXPECT_FALSE(DeviceMatrix::ForWorld(ParseMeshShape(text).value(), 4).ok()) << text;
  }
  EXPECT_THAT(MessageOf(DeviceMatrix::ForDevices({{2}}, {3, 3})), HasSubstr("3 is listed twice"));
  EXPECT_THAT(MessageOf(DeviceMatrix::ForDevices({{2}}, {3, -1})), HasSubstr("-1 is negative"));
}

TEST(GroupRanks, MapsBothWaysInTheOrderGiven) {
  const GroupRanks group = GroupRanks::Create({9, 2, 5}, /*world_size=*/10).value();
  EXPECT_EQ(group.GroupRank(2).value(), 1);
  EXPECT_EQ(group.GlobalRank(0).value(), 9);
  EXPECT_TRUE(group.Contains(5));
  EXPECT_TRUE(absl::IsNotFound(group.GroupRank(3).status()));
  EXPECT_TRUE(absl::IsOutOfRange(group.GlobalRank(3).status()));
  EXPECT_FALSE(GroupRanks::Create({9, 2, 5}, /*world_size=*/9).ok());
  EXPECT_FALSE(GroupRanks::Create({}).ok());
}

TEST(NestedShape, PrintsWhatItReads) {
  for (const char* text : {"[]", "[2, -3]", "[[2, 3], [[4], []]]"}) {
    EXPECT_EQ(NestedShape::Parse(text).value().ToString(), text);
  }
  const NestedShape shape = NestedShape::Parse(" [ [2,3], [4, []] ] ").value();
  EXPECT_EQ(shape.size(), 2);
  EXPECT_THAT(shape.Leaves(), ElementsAre(ElementsAre(2, 3), ElementsAre(4), ElementsAre()));
  for (const char* text : {"", "2", "[2", "[2,]", "[2 3]", "[a]", "[2]]"}) {
    EXPECT_THAT(MessageOf(NestedShape::Parse(text)), HasSubstr("expected")) << text;
  }
  EXPECT_THAT(MessageOf(NestedShape::Parse(std::string(100'000, '['))), HasSubstr("32 deep"));
}

TEST(TensorMap, SplitsOneDimensionOverSeveralAxes) {
  const DeviceMatrix mesh = Mesh("a=8,b=2,c=4");
  const std::vector<int64_t> tensor = {512, 1024};
  for (const char* text : {"[[2], [1, 0]]", "2,[1,0]", "a,[b,c]"}) {
    const TensorMap map = TensorMap::Parse(text, mesh).value();
    EXPECT_EQ(map.ToString(), "[[2], [1, 0]]");
    EXPECT_THAT(map.Flatten(), ElementsAre(2, 1, 0));
    EXPECT_THAT(map.FlattenTensor(mesh, tensor).value(), ElementsAre(512, 2, 512));
    // Rank 14 is at (1, 1, 2).
    EXPECT_THAT(map.Slice(mesh, 14, tensor).value(),
                ElementsAre(IndexRange{64, 128}, IndexRange{768, 896}));
  }
  EXPECT_EQ(TensorMap::Parse("[-1, c]", mesh).value().ToString(), "[-1, 0]");
}

TEST(TensorMap, RanksHoldTheSameSliceJustWhenTheyAreReplicas) {
  const DeviceMatrix mesh = Mesh("2x3x2");
  const std::vector<int64_t> tensor = {12, 12};
  for (const char* text : {"-1,-1", "0,-1", "1,2", "[0,2],-1", "[2,1],0"}) {
    const TensorMap map = TensorMap::Parse(text, mesh).value();
    Ranks same;
    for (const int rank : mesh.devices()) {
      if (map.Slice(mesh, rank, tensor).value() == map.Slice(mesh, 9, tensor).value())
        same.push_back(rank);
    }
    EXPECT_EQ(same, mesh.GroupByTensorMap(9, map.Flatten()).value()) << text;
  }
}

TEST(TensorMap, RefusesATensorThatItDoesNotFit) {
  const DeviceMatrix mesh = Mesh("2x3");
  const auto refusal = [&](const char* map, const std::vector<int64_t>& tensor) {
    return MessageOf(TensorMap::Parse(map, mesh).value().Slice(mesh, 0, tensor));
  };
  EXPECT_THAT(refusal("0,1", {6}), HasSubstr("has 2 dimensions"));
  EXPECT_THAT(refusal("0,0", {6, 6}), HasSubstr("uses 0 twice"));
  EXPECT_THAT(refusal("0,1", {4, 4}), HasSubstr("into 3 equal parts"));
  EXPECT_THAT(refusal("2", {6}), HasSubstr("out of range"));
}

}  // namespace
}  // namespace muster
