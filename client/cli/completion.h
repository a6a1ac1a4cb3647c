// `completion`. The scripts know no command or option: they pass the line to `--suggest`, which
// answers from the parser's own tree.
#pragma once

#include <iostream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "client/cli/options.h"

namespace muster {

inline constexpr char kBashCompletion[] = R"(_muster() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
  } < <(printf '%s\n' "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" |
    command muster completion bash --suggest)
  case $kind in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}
complete -F _muster muster
)";

inline constexpr char kZshCompletion[] = R"sh(#compdef muster
_muster() {
  local -a lines
  lines=("${(@f)$(print -rl -- "${(@)words[2,CURRENT]}" |
    command muster completion zsh --suggest)}")
  compset -P 1 '--*='
  case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
    *) lines=("${(@)lines[2,-1]/$'\t'/:}") && _describe muster lines ;;
  esac
}
if [[ $funcstack[1] == _muster ]]; then _muster; else compdef _muster muster; fi
)sh";

inline constexpr char kFishCompletion[] = R"(function __muster_suggest
    set -l words (commandline -opc)[2..] (commandline -ct | string collect --allow-empty)
    printf '%s\n' $words | command muster completion fish --suggest
end
complete -c muster -f -a '(__muster_suggest)[2..]'
complete -c muster -F -n 'test (__muster_suggest)[1] != words'
)";

struct Suggestions {
  std::string kind = "words";                // Or "files" or "folders", which the shell lists.
  std::map<std::string, std::string> words;  // With their descriptions.
};

inline Suggestions SuggestValues(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  if (type == "DIR") return {"folders"};
  if (type == "FILE" || type == "PATH" || type == "TEXT") return {"files"};
  Suggestions suggestions;
  // CLI11 shows a set of choices as {a,b}.
  if (const size_t brace = type.find('{'); brace != type.npos && type.ends_with('}')) {
    const std::string choices = type.substr(brace + 1, type.size() - brace - 2);
    for (const std::string& choice : CLI::detail::split(choices, ',')) suggestions.words[choice];
  }
  return suggestions;
}

// What may stand in place of `current`, after the arguments in `earlier`.
inline Suggestions Suggest(const CLI::App& muster, const std::vector<std::string>& earlier,
                           const std::string& current) {
  const CLI::App* command = &muster;
  const CLI::Option* awaiting = nullptr;  // An option whose value comes next.
  const auto option_with_value = [&](const std::string& word) {
    const CLI::Option* option =
        word.starts_with('-') ? command->get_option_no_throw(word) : nullptr;
    return option && option->get_items_expected_max() > 0 ? option : nullptr;
  };
  for (const std::string& word : earlier) {
    if (word == "--") return {"files"};
    if (word == "=") continue;  // Bash makes it a word of its own.
    if (std::exchange(awaiting, nullptr)) continue;
    awaiting = option_with_value(word);
    const auto is_named = [&](const CLI::App* app) { return app->get_name() == word; };
    for (const CLI::App* named : command->get_subcommands(is_named)) command = named;
  }
  if (const size_t equals = current.find('='); !awaiting && equals != current.npos) {
    awaiting = option_with_value(current.substr(0, equals));
  }
  if (awaiting) return SuggestValues(*awaiting);

  Suggestions suggestions;
  // What is in no group is hidden.
  const auto is_shown = [](const auto* part) { return !part->get_group().empty(); };
  for (const CLI::Option* option : command->get_options(is_shown)) {
    if (current.starts_with('-')) {
      for (const std::string& name : option->get_lnames()) {
        suggestions.words["--" + name] = option->get_description();
      }
    } else if (option->get_positional()) {
      return SuggestValues(*option);
    }
  }
  for (const CLI::App* app : command->get_subcommands(is_shown)) {
    suggestions.words[app->get_name()] = app->get_description();
  }
  return suggestions;
}

struct CompletionArguments {
  const CLI::App* muster = nullptr;
  std::string shell;
  bool suggest = false;
};

inline const std::map<std::string, const char*>& CompletionScripts() {
  static const std::map<std::string, const char*> scripts = {
      {"bash", kBashCompletion}, {"fish", kFishCompletion}, {"zsh", kZshCompletion}};
  return scripts;
}

inline absl::Status RunCompletion(const CompletionArguments& arguments) {
  if (!arguments.suggest) {
    std::cout << CompletionScripts().at(arguments.shell);
    return absl::OkStatus();
  }
  std::vector<std::string> words;
  for (std::string word; std::getline(std::cin, word);) words.push_back(word);
  if (words.empty()) words.emplace_back();
  const std::string& current = words.back();
  const Suggestions found = Suggest(*arguments.muster, {words.begin(), words.end() - 1}, current);
  std::cout << found.kind << '\n';
  for (const auto& [word, description] : found.words) {
    if (word.starts_with(current)) std::cout << word << '\t' << description << '\n';
  }
  return absl::OkStatus();
}

inline void AddCompletion(CLI::App& muster, Action& action) {
  auto [app, arguments] =
      AddCommand(muster, "completion", "Print a shell's completion script", RunCompletion, action);
  arguments.muster = &muster;
  app.add_option("SHELL", arguments.shell)->required()->check(CLI::IsMember(CompletionScripts()));
  // Reads the arguments up to the cursor from standard input, one to a line.
  app.add_flag("--suggest", arguments.suggest)->group("");
}

}  // namespace muster
