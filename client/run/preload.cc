#include "client/run/preload.h"

#include <filesystem>

#include <absl/strings/str_join.h>

#include "common/status.h"

namespace muster::run {
namespace {

// Its arguments are the gate, the modules, and what followed `python`.
constexpr char kBootstrap[] = R"(import os, sys
gate, modules, *sys.argv = sys.argv[1:]
is_module = sys.argv[0] == "-m"
target = sys.argv.pop(1) if is_module else os.path.abspath(sys.argv[0])
if sys.path[0] == "":
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(target))
import runpy
for module in modules.split(","):
    __import__(module)
with open(int(gate), "rb") as gate:
    entries = gate.read() or sys.exit(1)
os.environb.update(entry.split(b"=", 1) for entry in entries.split(b"\0"))
if is_module:
    runpy.run_module(target, run_name="__main__", alter_sys=True)
else:
    runpy.run_path(target, run_name="__main__")
)";

}  // namespace

absl::StatusOr<std::vector<std::string>> WithPreloading(const std::vector<std::string>& command,
                                                        const std::vector<std::string>& modules) {
  const bool is_python =
      std::filesystem::path(command[0]).filename().string().starts_with("python");
  const size_t first = command.size() > 1 && command[1] == "-u" ? 2 : 1;
  const size_t target = first + (first < command.size() && command[first] == "-m" ? 1 : 0);
  if (!is_python || target >= command.size() || command[target].starts_with('-')) {
    return InvalidArgument("--preload needs `python SCRIPT ...` or `python -m MODULE ...`");
  }
  std::vector<std::string> words = command;
  words.insert(words.begin() + first,
               {"-c", kBootstrap, std::to_string(kGate), absl::StrJoin(modules, ",")});
  return words;
}

std::string GateMessage(const Variables& variables) {
  return absl::StrJoin(variables, std::string(1, '\0'), absl::PairFormatter("="));
}

}  // namespace muster::run
