#include <CLI/CLI.hpp>
#include <spdlog/spdlog.h>

#include <iostream>
#include <optional>

#include "client_command_line.h"
#include "offergate/app/flink_import.h"
#include "offergate/app/plan_files.h"
#include "offergate/app/process.h"
#include "offergate/app/serve.h"
#include "offergate/base/error.h"
#include "offergate/store/store.h"

namespace offergate::app {
namespace {

using client::kBadInput;
using client::kFailed;
using client::kSomethingWaits;

class CommandLine {
 public:
  CommandLine() {
    root_.set_version_flag("--version", "offergate " OFFERGATE_VERSION);
    root_.require_subcommand(1);
    add_serve();
    add_local_master();
    add_plan();
    add_import();
    add_backup();
    add_restore();
    client_.emplace(root_, status_);
  }

  int run(int argc, char** argv) {
    // The completion script asks this, with words that need not parse.
    if (argc > 2 && std::string_view(argv[1]) == "complete") {
      for (const std::string& word : client_->complete({argv + 2, argv + argc})) std::cout << word << "\n";
      return 0;
    }
    try {
      root_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (argc == 1) std::cerr << root_.help();
      if (std::string_view(error.what()).find("://") != std::string_view::npos)
        reject(
            "a URL is out of place, and is not shown since it may hold a password; check the flag before it");
      refuse_unknown_command();
      return root_.exit(error) == 0 ? 0 : kBadInput;
    }
    return status_;
  }

 private:
  // CLI11 would say only that a subcommand is required.
  void refuse_unknown_command() const {
    const std::vector<std::string> unread = root_.remaining();
    if (!root_.get_subcommands().empty() || unread.empty() || unread[0].starts_with('-')) return;
    std::vector<std::string> names;
    for (const CLI::App* command : root_.get_subcommands({})) names.push_back(command->get_name());
    reject("unknown command {}; {}", quote(unread[0]), suggest(unread[0], names));
  }

  void add_config(CLI::App& command) {
    command.add_option("--config", config_, "A YAML file of settings")
        ->envname("OFFERGATE_CONFIG")
        ->type_name("FILE");
  }

  void add_settings(CLI::App& command) {
    add_config(command);
    command.footer(
        "Flags override OFFERGATE_* variables (--offers-hold is OFFERGATE_OFFERS_HOLD), and those override "
        "the file.");
    Settings unused;
    for (const Setting& setting : setting_table(unused)) {
      const bool repeats = setting.shape == Setting::Shape::kList || setting.shape == Setting::Shape::kMap;
      const auto keep = [this, key = setting.key, repeats](const CLI::results_t& values) {
        flags_[key] = repeats ? join(values, ",") : values.back();
        return true;
      };
      CLI::Option* option = command.add_option(setting.flag(), keep, setting.help)->take_all();
      if (setting.shape == Setting::Shape::kSwitch) option->expected(0, 1)->default_str("true");
      if (const size_t dot = setting.key.find('.'); dot != std::string::npos)
        option->group(setting.key.substr(0, dot));
    }
  }

  void add_serve() {
    add_settings(*root_.add_subcommand("serve", "Run the gateway")->callback([this] {
      block_signals();
      const Settings settings = load_settings(config_, flags_);
      with_log(settings.log_level, settings.json_logs, [&] { serve(settings); });
    }));
    add_settings(
        *root_.add_subcommand("check", "Check the settings and the files that they name")->callback([this] {
          for (const std::string& line : check_settings(load_settings(config_, flags_)))
            std::cout << line << "\n";
          std::cout << "The settings are good.\n";
        }));
  }

  void add_local_master() {
    CLI::App& command = *root_.add_subcommand("local-master", "Run the built-in master by itself");
    command.add_option("--listen", listen_, "A loopback HOST:PORT")->capture_default_str();
    command.add_option("--data-dir", data_dir_, "The folder of the sandboxes")->required();
    command.add_option("--agents", agents_, "A JSON file of agents, in place of this machine");
    command.add_flag("--no-processes", no_processes_,
                     "Report tasks as running without starting them, for benchmarks");
    command.callback([this] {
      block_signals();
      const HostPort address = within("--listen", [&] { return parse_host_port(listen_, 5050); });
      with_log("info", false, [&] {
        run_local_master({.host = address.host,
                          .port = address.port,
                          .data_dir = std::filesystem::absolute(data_dir_),
                          .agents_file = agents_,
                          .run_processes = !no_processes_});
      });
    });
  }

  void add_plan() {
    CLI::App& command =
        *root_.add_subcommand("plan", "Show where pools would land; exits with 3 when something waits");
    command
        .add_option("--offers", offers_,
                    "A JSON array of Mesos offers, an OFFERS event, or a master's reply to GET_AGENTS")
        ->required();
    command.add_option("--pools", pools_, "A JSON array of pools, oldest first")->required();
    add_settings(command);
    command.callback([this] {
      const Json plan = plan_files(offers_, pools_, load_settings(config_, flags_));
      std::cout << dump_json(plan) << "\n";
      status_ = plan.at("waiting").empty() ? 0 : kSomethingWaits;
    });
  }

  void add_import() {
    CLI::App& command =
        *root_.add_subcommand("import", "Turn a flink-mesos configuration into settings and a pool");
    command.add_option("file", file_, "flink-conf.yaml or config.yaml")->required();
    command.add_option(
        "--out", out_,
        "Also write offergate.yaml, application.json, pool.json and config.yaml into this folder");
    command.callback(
        [this] { std::cout << dump_json(import_flink(read_flink_file(file_), out_), 2) << "\n"; });
  }

  void add_backup() {
    CLI::App& command = *root_.add_subcommand("backup", "Copy the database, also while the gateway runs");
    command.add_option("file", file_, "The copy to make")->required();
    add_store(command);
    command.callback([this] {
      const Settings store = chosen_store();
      if (!store.database.empty()) return Store::back_up_shared(store.database, file_);
      Store::back_up(store.data_dir, file_);
    });
  }

  void add_restore() {
    CLI::App& command =
        *root_.add_subcommand("restore", "Load a backup into an empty database that no gateway uses");
    command.add_option("file", file_, "The backup")->required();
    add_store(command);
    command.callback([this] {
      const Settings store = chosen_store();
      if (!store.database.empty()) return Store::restore_shared(file_, store.database);
      Store::restore(file_, store.data_dir);
    });
  }

  void add_store(CLI::App& command) {
    command.add_option("--data-dir", data_dir_, "The gateway's data folder")
        ->excludes(command.add_option("--database", database_, "The gateways' PostgreSQL URL"));
    add_config(command);
  }

  // Either flag settles it, whatever the settings say.
  Settings chosen_store() const {
    if (data_dir_.empty() && database_.empty()) return load_settings(config_, {});
    if (!database_.empty()) within("--database", [&] { check_database_url(database_); });
    return {.data_dir = data_dir_, .database = database_};
  }

  CLI::App root_{"A resource-manager gateway for Apache Mesos", "offergate"};
  int status_ = 0;
  std::optional<ClientCommandLine> client_;
  std::string config_;
  TextMap flags_;
  std::string listen_ = "127.0.0.1:5050";
  std::string data_dir_;
  std::string database_;
  std::string agents_;
  bool no_processes_ = false;
  std::string offers_;
  std::string pools_;
  std::string file_;
  std::string out_;
};

}  // namespace
}  // namespace offergate::app

int main(int argc, char** argv) {
  using namespace offergate;
  // The built-in master starts this for each task; it is not for people.
  if (argc == 2 && std::string_view(argv[1]) == "supervise") return local::supervise();
  try {
    return app::CommandLine().run(argc, argv);
  } catch (const Refusal& refusal) {
    for (const std::string& message : refusal.messages()) std::cerr << "offergate: " << message << "\n";
    return app::kBadInput;
  } catch (const std::exception& error) {
    std::cerr << "offergate: " << error.what() << "\n";
    return app::kFailed;
  }
}
