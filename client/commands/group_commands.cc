#include "client/commands/group_commands.h"

#include <charconv>
#include <iostream>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/cluster/cluster_client.h"
#include "client/output/json_output.h"
#include "client/output/table.h"
#include "common/printable.h"
#include "common/status.h"
#include "proto/collective.h"
#include "proto/groups.h"
#include "proto/limits.h"

namespace muster {
namespace {

using v1::Collective;

template <typename Request>
Request RequestFor(const GroupArguments& arguments) {
  Request request;
  request.set_world(Printable(arguments.world));
  request.set_group(Printable(arguments.group));
  return request;
}

// The value from `first` to `last` whose name is `text`.
template <typename Enum>
absl::StatusOr<Enum> ParseName(const char* what, const std::string& text, Enum first, Enum last) {
  std::vector<std::string> names;
  for (int value = first; value <= last; ++value) {
    if (names.emplace_back(Name(static_cast<Enum>(value))) == text) return static_cast<Enum>(value);
  }
  return InvalidArgument("the %s '%s' is not one of %s", what, text, absl::StrJoin(names, ", "));
}

absl::StatusOr<Collective> ParseCollective(const GroupArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const auto kind,
                          ParseName("collective", arguments.collective, Collective::KIND_ALL_REDUCE,
                                    Collective::Kind_MAX));
  MUSTER_ASSIGN_OR_RETURN(const auto type, ParseName("type", arguments.type, Collective::TYPE_INT8,
                                                     Collective::Type_MAX));
  MUSTER_ASSIGN_OR_RETURN(const auto op,
                          ParseName("op", arguments.op, Collective::Op_MIN, Collective::Op_MAX));
  Collective collective;
  collective.set_kind(kind);
  collective.set_type(type);
  collective.set_op(op);
  collective.set_root(arguments.root);
  collective.set_peer(arguments.peer);
  collective.mutable_counts()->Assign(arguments.counts.begin(), arguments.counts.end());
  return collective;
}

absl::StatusOr<v1::Tensor> ParseTensor(const std::string& text, Collective::Type type) {
  using enum ElementType::Form;
  const ElementType::Form form = Describe(type).form;
  v1::Tensor tensor;
  if (absl::StripAsciiWhitespace(text).empty()) return tensor;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    const bool read = form == kFloats ? absl::SimpleAtod(item, tensor.mutable_floats()->Add())
                      : form == kInts ? absl::SimpleAtoi(item, tensor.mutable_ints()->Add())
                                      : absl::SimpleAtoi(item, tensor.mutable_uints()->Add());
    if (!read) return InvalidArgument("'%s' is no value of type %s", item, Name(type));
  }
  return tensor;
}

// With the fewest digits that read back as the same value.
std::string FormatTensor(const v1::Tensor& tensor, Collective::Type type) {
  const auto shortest = [type](std::string* out, double value) {
    char text[32];
    out->append(text, type == Collective::TYPE_FLOAT64
                          ? std::to_chars(text, std::end(text), value).ptr
                          : std::to_chars(text, std::end(text), static_cast<float>(value)).ptr);
  };
  return absl::StrJoin(tensor.floats(), ",", shortest) + absl::StrJoin(tensor.ints(), ",") +
         absl::StrJoin(tensor.uints(), ",");
}

absl::Status PrintGroups(const v1::ClusterStatus::World& world, bool json) {
  if (json) return PrintJson(GroupsJson(world));
  std::vector<Row> rows = {{"GROUP", "RANKS"}};
  for (const auto& group : world.groups())
    rows.push_back({group.name(), FormatRanks(group.ranks())});
  PrintTable(std::move(rows));
  return absl::OkStatus();
}

}  // namespace

absl::Status RunGroupCreate(const GroupArguments& arguments) {
  v1::CreateGroupsRequest request;
  request.set_world(Printable(arguments.world));
  request.set_name(Printable(arguments.group));
  request.mutable_ranks()->Assign(arguments.ranks.begin(), arguments.ranks.end());
  for (const std::string& axis : arguments.along) request.add_axes(Printable(axis));
  request.set_tensor_map(Printable(arguments.tensor_map));
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const auto created, client.CreateGroups(request));

  v1::ClusterStatus::World part;
  part.set_size(kMaxWorldSize);
  for (const v1::CreateGroupsResponse::Group& group : created.groups()) {
    v1::ClusterStatus::Group& entry = *part.add_groups();
    entry.set_name(group.name());
    *entry.mutable_ranks() = CompressRanks(std::vector(group.ranks().begin(), group.ranks().end()));
  }
  return PrintGroups(part, arguments.json);
}

absl::Status RunGroupList(const GroupArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const auto world, client.GetWorld(Printable(arguments.world)));
  return PrintGroups(world, arguments.json);
}

absl::Status RunGroupDestroy(const GroupArguments& arguments) {
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  return client.DestroyGroup(RequestFor<v1::GroupRequest>(arguments));
}

absl::Status RunGroupRank(const GroupArguments& arguments) {
  if (arguments.rank.has_value() == arguments.group_rank.has_value()) {
    return InvalidArgument("give either --rank or --group-rank");
  }
  auto request = RequestFor<v1::LookUpRankRequest>(arguments);
  if (arguments.rank) request.set_rank(*arguments.rank);
  if (arguments.group_rank) request.set_group_rank(*arguments.group_rank);
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const v1::RankInfo info, client.LookUpRank(request));
  if (arguments.json) return PrintJson(RankJson(info));
  std::cout << (arguments.rank ? info.group_rank() : info.rank()) << '\n';
  return absl::OkStatus();
}

absl::Status RunGroupRun(const GroupArguments& arguments) {
  auto request = RequestFor<v1::RunCollectiveRequest>(arguments);
  MUSTER_ASSIGN_OR_RETURN(*request.mutable_collective(), ParseCollective(arguments));
  const Collective::Type type = request.collective().type();
  for (const std::string& input : arguments.inputs) {
    MUSTER_ASSIGN_OR_RETURN(*request.add_inputs(), ParseTensor(input, type));
  }
  MUSTER_ASSIGN_OR_RETURN(const auto client, ClusterClient::Connect(arguments.coordinator));
  MUSTER_ASSIGN_OR_RETURN(const auto response, client.RunCollective(request));
  if (arguments.json) return PrintJson(OutputsJson(response));
  for (const v1::Tensor& output : response.outputs())
    std::cout << FormatTensor(output, type) << '\n';
  return absl::OkStatus();
}

}  // namespace muster
