#pragma once

#include <CLI/CLI.hpp>

#include <iostream>

#include "offergate/client/commands.h"

// A header, because each file that includes CLI11 takes long to compile.
namespace offergate::app {

// Adds the client's commands to the program's command line.
class ClientCommandLine {
 public:
  // The commands that `root` has by now are the server's. A command leaves its exit status in `status`.
  ClientCommandLine(CLI::App& root, int& status) : root_(root), status_(status) {
    // Otherwise `offergate --token-file FILE serve` would serve without tokens.
    for (CLI::Option* option : add_access(root)) {
      for (CLI::App* command : root.get_subcommands({})) command->excludes(option);
    }
    add_apply();
    add_readers();
    add_changes();
    add_agent_commands();
    CLI::App& completion =
        *root.add_subcommand("completion", "Print the script that completes commands and ids");
    completion.group(kGroup)->callback([] { std::cout << client::bash_completion(); });
    add_choice(completion, "shell", shell_, "The shell", {"bash"})->required();
  }

  // What the last of these words could become. They follow the program's name.
  std::vector<std::string> complete(const std::vector<std::string>& words) const {
    const CLI::App* command = &root_;
    const CLI::Option* open_option = nullptr;
    std::map<std::string, std::string> values;
    std::vector<std::string> positionals;
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      const std::string& word = words[i];
      if (open_option != nullptr) {
        values[std::exchange(open_option, nullptr)->get_name()] = word;
      } else if (const size_t equals = word.find('=');
                 word.starts_with("--") && equals != std::string::npos) {
        values[word.substr(0, equals)] = word.substr(equals + 1);
      } else if (word.starts_with('-')) {
        open_option = command->get_option_no_throw(word);
        if (open_option != nullptr && open_option->get_expected_min() == 0) open_option = nullptr;
      } else if (command != &root_) {
        positionals.push_back(word);
      } else {
        const auto named =
            root_.get_subcommands([&](const CLI::App* one) { return one->get_name() == word; });
        if (named.empty()) return {};
        command = named[0];
      }
    }
    std::vector<std::string> found;
    if (open_option != nullptr) {
      found = choices_of(open_option);
    } else if (words.back().starts_with('-')) {
      for (const CLI::Option* option : command->get_options()) found.push_back(option->get_name());
    } else if (command == &root_) {
      for (const CLI::App* one : root_.get_subcommands({})) found.push_back(one->get_name());
    } else {
      found = complete_positional(*command, positionals,
                                  {values["--url"], values["--token-file"], values["--ca-file"]});
    }
    std::erase_if(found, [&](const std::string& candidate) { return !candidate.starts_with(words.back()); });
    return found;
  }

 private:
  using Names = std::vector<std::string>;

  static constexpr const char* kGroup = "Commands for a running gateway";

  // With `--url "$UNSET"` or `--from "$UNSET"`, the default would be another gateway or state than was meant.
  static std::string is_given(const std::string& value) { return value.empty() ? "it is empty" : ""; }

  Names choices_of(const CLI::Option* option) const {
    return choices_.contains(option) ? choices_.at(option) : Names();
  }

  Names complete_positional(const CLI::App& command, const Names& before,
                            const client::Access& access) const {
    const auto options =
        command.get_options([](const CLI::Option* option) { return option->get_positional(); });
    if (before.size() >= options.size()) return {};
    const CLI::Option* option = options[before.size()];
    if (!id_kinds_.contains(option)) return choices_of(option);
    Names ids;
    // The id of `get` is of the kind before it.
    for (const std::string& kind : before.empty() ? id_kinds_.at(option) : before) {
      for (std::string& id : client::ids_to_complete(access, kind)) ids.push_back(std::move(id));
    }
    return ids;
  }

  std::vector<CLI::Option*> add_access(CLI::App& command) {
    const auto add_one = [&](const char* name, const char* type, std::string& value, const char* help) {
      return command.add_option(name, value, help)->type_name(type)->check(is_given);
    };
    client::Access& access = arguments_.access;
    return {add_one("--url", "URL", access.urls,
                    "The gateway, or several with commas; else OFFERGATE_URL, else http://127.0.0.1:8470"),
            add_one("--token-file", "FILE", access.token_file,
                    "A file with your token; else OFFERGATE_TOKEN holds it"),
            add_one("--ca-file", "FILE", access.ca_file,
                    "Authorities for the gateway's certificate; else OFFERGATE_CA_FILE")};
  }

  CLI::App& add(const std::string& name, client::Command run, const std::string& help) {
    CLI::App& command = *root_.add_subcommand(name, help)->group(kGroup);
    for (CLI::Option* option : add_access(command)) option->group("Connection");
    command.callback([this, run] { status_ = client::run(run, arguments_); });
    return command;
  }

  CLI::Option* add_choice(CLI::App& command, const std::string& name, std::string& value,
                          const std::string& help, const Names& choices) {
    CLI::Option* option = command.add_option(name, value, help)->check(CLI::IsMember(choices));
    choices_[option] = choices;
    return option;
  }

  // An application's id is also that of a pool.
  CLI::Option* add_id(CLI::App& command, const std::string& help = "An application, a pool or a worker",
                      const Names& kinds = {"pools", "workers"}, const std::string& name = "id") {
    CLI::Option* option = command.add_option(name, arguments_.id, help)->required();
    id_kinds_[option] = kinds;
    return option;
  }

  void add_output(CLI::App& command) {
    add_choice(command, "-o,--output", arguments_.output, "For people or for scripts", {"table", "json"});
  }

  std::vector<CLI::Option*> add_wait(CLI::App& command, const std::string& help) {
    return {command.add_flag("--wait", arguments_.wait, help),
            command
                .add_option("--timeout", arguments_.timeout,
                            "Wait, and for this long: 5m by default, 0 for no limit")
                ->type_name("DURATION")};
  }

  std::vector<CLI::Option*> add_wait_by_default(CLI::App& command) {
    CLI::Option* no_wait = command.add_flag("--no-wait", arguments_.no_wait, "Only begin");
    std::vector<CLI::Option*> options = add_wait(command, "Wait for the end, which is the default");
    for (CLI::Option* option : options) no_wait->excludes(option);
    return options;
  }

  void add_dry_run(CLI::App& command, const std::vector<CLI::Option*>& waits,
                   const std::string& help = "Only show what this would do") {
    CLI::Option* dry_run = command.add_flag("--dry-run", arguments_.dry_run, help);
    for (CLI::Option* option : waits) dry_run->excludes(option);
  }

  void add_force(CLI::App& command,
                 const std::string& help = "Do it even if something is lost, and wait for no room") {
    command.add_flag("--force", arguments_.force, help);
  }

  void add_from(CLI::App& command, const std::string& help, const Names& words) {
    choices_[command.add_option("--from", arguments_.from, help)->type_name("STATE")->check(is_given)] =
        words;
  }

  void add_apply() {
    CLI::App& command = add("apply", client::apply, "Create or update the pools and applications in files");
    command.add_option("-f,--file", arguments_.files, "YAML or JSON, or - for standard input")
        ->required()
        ->type_name("FILE");
    add_dry_run(command, add_wait(command, "Wait until all is ready"),
                "Only show the difference, the placement and what would restart");
    add_force(command);
    add_output(command);
  }

  void add_readers() {
    CLI::App& get = add("get", client::get, "List pools, workers, agents, applications or teams");
    choices_[get.add_option("kind", arguments_.kind, "What to list")->required()] = client::kinds();
    add_id(get, "Only this one", {})->required(false);
    get.add_option("--pool", arguments_.pool, "Only the workers of this pool");
    get.add_option("--state", arguments_.state,
                   "Only the workers in these states, such as active or failed,lost");

    CLI::App& why = add("why", client::why, "Say why something waits, is not ready or has failed");
    add_id(why);

    CLI::App& logs = add("logs", client::logs, "Show a worker's output");
    add_id(logs, "A worker, or a pool or application to pick one from");
    logs.add_flag("-f,--follow", arguments_.follow, "Go on until the worker ends");
    logs.add_flag("--raw", arguments_.raw, "Also show what Mesos and the health checks write to stderr");
    logs.add_option("--tail", arguments_.tail, "Begin with this many last lines")->type_name("LINES");
    add_choice(logs, "--stream", arguments_.stream, "Only this one; log is Flink's",
               {"stdout", "stderr", "log"});

    CLI::App& events = add("events", client::events, "Show the log of changes");
    add_id(events)->required(false);
    events.add_flag("-f,--follow", arguments_.follow, "Go on with new events");
    events.add_option("--limit", arguments_.limit, "How many of the newest to show")
        ->type_name("N")
        ->capture_default_str();

    CLI::App& history = add("history", client::history, "List an application's versions");
    add_id(history, "An application", {"applications"});

    CLI::App& access =
        add("access", client::flink_access, "Print the address and the credential of an application's Flink");
    add_id(access, "An application", {"applications"});

    CLI::App& usage = add("usage", client::usage, "Sum up the hours of GPUs, CPUs and memory");
    usage.add_option("--since", arguments_.since, "Like 7d or 2026-03-01; the default is 30 days");
    usage.add_option("--until", arguments_.until, "Likewise; the default is now");
    usage.add_option("--team", arguments_.team, "Only this team");
    add_choice(usage, "--by", arguments_.by, "What a row stands for", {"team", "pool"});
    for (CLI::App* command : {&get, &why, &events, &history, &access, &usage}) add_output(*command);
  }

  void add_changes() {
    CLI::App& scale = add("scale", client::scale, "Set a pool's count or an application's parallelism");
    add_id(scale, "An application or a pool", {"pools"});
    scale.add_option("count", arguments_.count, "The new number")->required();
    add_dry_run(scale, add_wait(scale, "Wait until it is ready"));

    CLI::App& restart =
        add("restart", client::restart, "Restart an application, a worker, or a pool in batches");
    add_id(restart);
    add_from(restart, "The state for an application: a path, or empty", {"empty"});
    add_dry_run(restart, add_wait(restart, "Wait until it is ready again"));

    CLI::App& rollback = add("rollback", client::rollback, "Take an application back to an earlier version");
    rollback.add_option("--to", arguments_.to, "The version; the default is the last good one")
        ->type_name("N")
        ->check(is_given);
    add_from(rollback, "In place of the present state: a path, empty, or savepoint for that version's",
             {"empty", "savepoint"});
    add_dry_run(rollback, add_wait(rollback, "Wait until that version runs"));

    CLI::App& suspend =
        add("suspend", client::suspend, "Stop an application, keep its state and free its resources");
    add_dry_run(suspend, add_wait(suspend, "Wait until it has stopped"));
    CLI::App& resume = add("resume", client::resume, "Start a suspended or stopped application again");
    add_dry_run(resume, add_wait(resume, "Wait until it runs"));
    for (CLI::App* command : {&rollback, &suspend, &resume})
      add_id(*command, "An application", {"applications"});
    for (CLI::App* command : {&scale, &restart, &rollback, &suspend}) add_force(*command);

    CLI::App& remove =
        add("delete", client::remove, "Delete an application or a pool, or stop a worker for good");
    add_id(remove);
    add_dry_run(remove, add_wait_by_default(remove));
    add_force(remove, "Do it even if something is lost; an application takes no savepoint");

    CLI::App& savepoint = add("savepoint", client::savepoint, "Take a savepoint and print its path");
    add_id(savepoint, "An application", {"applications"});
    add_dry_run(savepoint, add_wait_by_default(savepoint));
  }

  void add_agent_commands() {
    CLI::App& cordon = add("cordon", client::cordon, "Keep new workers off an agent");
    CLI::App& uncordon = add("uncordon", client::uncordon, "Open an agent again, after a cordon or a drain");
    CLI::App& drain = add("drain", client::drain, "Cordon an agent and move its work away");
    for (CLI::App* command : {&cordon, &uncordon, &drain})
      add_id(*command, "A host name or an agent's id", {"agents"}, "host");
    for (CLI::App* command : {&cordon, &uncordon}) add_dry_run(*command, {});
    add_dry_run(drain, add_wait_by_default(drain));
  }

  CLI::App& root_;
  int& status_;
  client::Arguments arguments_;
  std::string shell_;
  std::map<const CLI::Option*, Names> choices_;
  std::map<const CLI::Option*, Names> id_kinds_;
};

}  // namespace offergate::app
