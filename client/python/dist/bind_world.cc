#include <cmath>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "client/python/bindings.h"
#include "client/python/dist/bind_collectives.h"
#include "client/python/dist/membership.h"
#include "common/status.h"

namespace muster::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

// Text is taken as UTF-8.
using Text = std::variant<nb::bytes, std::string>;
using WorldHandle = Handle<std::monostate>;

std::string BytesOf(const Text& text) {
  const auto* bytes = std::get_if<nb::bytes>(&text);
  return bytes ? std::string(bytes->c_str(), bytes->size()) : std::get<std::string>(text);
}

nb::bytes ToPython(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

std::optional<nb::bytes> ToPython(const std::optional<std::string>& bytes) {
  return bytes ? std::optional(ToPython(*bytes)) : std::nullopt;
}

std::optional<absl::Duration> ToDuration(std::optional<double> seconds) {
  if (!seconds) return std::nullopt;
  if (std::isnan(*seconds)) throw nb::value_error("a timeout is a number of seconds");
  return absl::Seconds(*seconds);
}

void BindStore(nb::module_& module) {
  constexpr auto kShared = &Membership::Wait;
  nb::class_<StoreHandle>(module, "Store",
                          "The keys and values that a world's ranks share in one epoch.\n\n"
                          "Both are bytes, or text taken as UTF-8. Each call is atomic, and safe "
                          "from any thread.")
      .def(
          "set",
          [](const StoreHandle& store, const Text& key, const Text& value) {
            store.membership->Wait([&, key = BytesOf(key), value = BytesOf(value)] {
              return store.part.Set(key, value);
            });
          },
          "key"_a, "value"_a, "Sets a key to a value of up to 1 MiB.")
      .def(
          "get",
          [](const StoreHandle& store, const Text& key, std::optional<double> timeout) {
            return ToPython(
                store.Get<kShared>([&, key = BytesOf(key), limit = ToDuration(timeout)] {
                  return store.part.Get(key, limit);
                }));
          },
          "key"_a, "timeout"_a = nb::none(),
          "Waits for the key's value, and raises TimeoutError after `timeout` seconds.")
      .def(
          "try_get",
          [](const StoreHandle& store, const Text& key) {
            return ToPython(
                store.Get<kShared>([&, key = BytesOf(key)] { return store.part.TryGet(key); }));
          },
          "key"_a, "The key's value or None, at once.")
      .def(
          "add",
          [](const StoreHandle& store, const Text& key, int64_t amount) {
            return store.Get<kShared>(
                [&, key = BytesOf(key)] { return store.part.Add(key, amount); });
          },
          "key"_a, "amount"_a, "Adds to the key's number, or to 0, and returns the sum.")
      .def(
          "compare_and_set",
          [](const StoreHandle& store, const Text& key, const std::optional<Text>& expected,
             const Text& value) {
            const auto old = expected ? std::optional(BytesOf(*expected)) : std::nullopt;
            const Store::Comparison outcome =
                store.Get<kShared>([&, key = BytesOf(key), value = BytesOf(value)] {
                  return store.part.CompareAndSet(key, old, value);
                });
            return std::pair(outcome.was_set, ToPython(outcome.value));
          },
          "key"_a, "expected"_a.none(), "value"_a,
          "Sets the key if it holds `expected`, where None means no value.\n\n"
          "Returns whether it did, and what the key holds now.")
      .def(
          "delete",
          [](const StoreHandle& store, const Text& key) {
            return store.Get<kShared>([&, key = BytesOf(key)] { return store.part.Delete(key); });
          },
          "key"_a, "Removes the key, and returns whether it had a value.")
      .def(
          "count",
          [](const StoreHandle& store) {
            return store.Get<kShared>([&] { return store.part.Count(); });
          },
          "The number of keys.");
}

void BindGroup(nb::module_& module) {
  nb::class_<GroupHandle>(module, "Group",
                          "A named, ordered list of a world's ranks, which includes this one.")
      .def_prop_ro("name", [](const GroupHandle& group) { return group.part.name(); })
      .def_prop_ro(
          "rank", [](const GroupHandle& group) { return group.part.rank(); },
          "This process's position in `ranks`.")
      .def_prop_ro("size", [](const GroupHandle& group) { return group.part.size(); })
      .def_prop_ro(
          "ranks", [](const GroupHandle& group) { return group.part.ranks(); },
          "The members' global ranks.")
      .def("__repr__", [](const GroupHandle& group) {
        return absl::StrFormat("<Group '%s' of %d>", group.part.name(), group.part.size());
      });
}

void BindMesh(nb::module_& module) {
  nb::class_<MeshHandle>(module, "Mesh", "A world's ranks, laid out row-major in a shape.")
      .def_prop_ro("name", [](const MeshHandle& mesh) { return mesh.part.name(); })
      .def_prop_ro(
          "shape",
          [](const MeshHandle& mesh) {
            std::vector<int> extents;
            for (const MeshAxis& axis : mesh.part.matrix().shape()) extents.push_back(axis.extent);
            return extents;
          },
          "The extent of each axis.")
      .def_prop_ro(
          "coordinates", [](const MeshHandle& mesh) { return mesh.part.coordinates(); },
          "This rank's place on each axis.")
      .def(
          "along",
          [](const MeshHandle& mesh, const nb::args& axes) {
            std::vector<int> positions;
            for (const nb::handle axis : axes) {
              positions.push_back(ValueOrRaise(mesh.part.matrix().FindAxis(nb::str(axis).c_str())));
            }
            return GroupHandle{mesh.membership,
                               mesh.Get([&] { return mesh.part.AlongPositions(positions); })};
          },
          nb::sig("def along(self, *axes: str | int) -> Group"),
          "The ranks that differ from this one only on the given axes: names, or positions.")
      .def(
          "replicas",
          [](const MeshHandle& mesh, const std::string& tensor_map) {
            return GroupHandle{mesh.membership,
                               mesh.Get([&] { return mesh.part.Replicas(tensor_map); })};
          },
          "tensor_map"_a,
          "The ranks that hold the same slice of a tensor, for a map such as '[-1, tp]'.");
}

template <auto property>
auto PropertyOf(const WorldHandle& handle) {
  return (handle.membership->world().*property)();
}

void BindWorld(nb::module_& module) {
  nb::class_<WorldHandle>(module, "World", "This process's place among some processes.")
      .def_prop_ro("name", PropertyOf<&World::name>)
      .def_prop_ro("epoch", PropertyOf<&World::epoch>, "Rises with each rejoin().")
      .def_prop_ro("rank", PropertyOf<&World::rank>)
      .def_prop_ro("size", PropertyOf<&World::size>)
      .def_prop_ro("local_rank", PropertyOf<&World::local_rank>, "Among the ranks on this host.")
      .def_prop_ro("local_size", PropertyOf<&World::local_size>)
      .def_prop_ro("cuda_device", PropertyOf<&World::cuda_device>,
                   "The GPU whose arrays this rank's collectives take.")
      .def_prop_ro(
          "active", [](const WorldHandle& world) { return world.membership->active(); },
          "False once this process has left.")
      .def_prop_ro(
          "everyone",
          [](const WorldHandle& world) {
            return GroupHandle{world.membership, world.membership->world().everyone()};
          },
          "The group of all ranks.")
      .def_prop_ro("store",
                   [](const WorldHandle& world) {
                     return StoreHandle{world.membership, world.membership->world().store()};
                   })
      .def(
          "create_group",
          [](const WorldHandle& handle, const std::string& name, const std::vector<int>& ranks) {
            World& world = handle.membership->world();
            return GroupHandle{handle.membership,
                               handle.Get([&] { return world.CreateGroup(name, ranks); })};
          },
          "name"_a, "ranks"_a, "A group in the given order. Only its members call this.")
      .def(
          "destroy_group",
          [](const WorldHandle& handle, const std::string& name) {
            World& world = handle.membership->world();
            handle.membership->WaitAlone([&] { return world.DestroyGroup(name); });
          },
          "name"_a, "Frees a group's name and connections, once all of its members have asked.")
      .def(
          "create_mesh",
          [](const WorldHandle& world, const std::string& name, const std::string& shape) {
            return MeshHandle{world.membership,
                              ValueOrRaise(world.membership->world().CreateMesh(name, shape))};
          },
          "name"_a, "shape"_a, "Lays all ranks out in a shape such as '2x4' or 'dp=-1,tp=4'.")
      .def(
          "check",
          [](const WorldHandle& world) { RaiseIfError(PropertyOf<&World::status>(world)); },
          "Raises muster.Error if the epoch has ended, as when a rank is lost. Does not wait.")
      .def(
          "rejoin", [](const WorldHandle& world) { world.membership->Rejoin(); },
          "Waits for the next epoch, which may have other ranks, and has no groups or keys.")
      .def(
          "leave", [](const WorldHandle& world) { world.membership->Leave(); },
          "Closes the groups and leaves the world. Safe to repeat.");
}

// muster.dist.init describes the arguments.
WorldHandle Join(const nb::kwargs& arguments) {
  JoinOptions options;
  for (const auto& [name, text] : {std::pair{"coordinator", &options.coordinator},
                                   {"world", &options.world},
                                   {"zone", &options.zone},
                                   {"rack", &options.rack},
                                   {"host", &options.host},
                                   {"bind", &options.bind},
                                   {"nccl_library", &options.nccl_library},
                                   {"token_file", &options.credentials.token_file},
                                   {"tls_ca", &options.credentials.tls_ca},
                                   {"tls_cert", &options.credentials.tls_cert},
                                   {"tls_key", &options.credentials.tls_key}}) {
    if (!arguments[name].is_none()) *text = nb::str(nb::object(arguments[name])).c_str();
  }
  for (const auto& [name, number] : {std::pair{"size", &options.size},
                                     {"min_size", &options.min_size},
                                     {"rank", &options.rank},
                                     {"cuda_device", &options.cuda_device}}) {
    if (!nb::try_cast(arguments[name], *number)) {
      throw nb::type_error(absl::StrFormat("%s must be an integer", name).c_str());
    }
  }
  std::optional<double> seconds;
  if (!nb::try_cast(arguments["timeout"], seconds)) {
    throw nb::type_error("timeout must be a number of seconds");
  }
  options.timeout = ToDuration(seconds);
  options.credentials.insecure = nb::cast<bool>(arguments["insecure"]);
  return {Membership::Join(options)};
}

}  // namespace

void BindDist(nb::module_& module) {
  BindStore(module);
  BindGroup(module);
  BindMesh(module);
  BindWorld(module);
  BindCollectives(module);
  module.def("join", Join, nb::sig("def join(**options: object) -> World"));
}

}  // namespace muster::python
