#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "offergate/http/guard.h"
#include "offergate/mesos/link.h"
#include "offergate/net/server.h"
#include "offergate/scheduler/settings.h"

namespace offergate::app {

// Everything that an operator can set. config/offergate.yaml describes each setting.
struct Settings {
  std::string listen = "127.0.0.1:8470";
  std::string data_dir = "offergate-data";
  std::string advertise_url;
  std::string master = "local";
  bool master_tls = false;
  std::string secret_file;
  std::optional<bool> agent_tls;  // Unset to do as with the master.
  std::string agent_principal;
  std::string agent_secret_file;
  bool names_user = true;  // False when mesos.user is only this process's own.
  std::string framework_id;
  std::string agents_file;
  std::string token_file;
  std::string served_flink;
  TextMap served_files;
  std::string driver;  // Empty for the one that came with the program.
  std::string web_dir;
  std::string log_level = "info";
  bool json_logs = false;
  net::ServerOptions server{.largest_body = size_t{4} << 20};
  http::GuardSettings guard;
  mesos::LinkSettings link;
  SchedulerSettings scheduler;
  // What load_settings was given, so that the teams can be read again.
  std::string file;
  TextMap flags;
  std::string database;  // A PostgreSQL URL. Empty for SQLite in `data_dir`.
  std::string peer_url;
  Duration leader_lease = 3s;
  bool opens_flink_ports = false;

  bool has_built_in_master() const { return master == "local"; }
};

// A setting's value before it is understood, from a file, a variable or a flag alike.
struct RawValue {
  std::vector<std::string> items;  // Exactly one for a plain value.
  TextMap entries;
  std::filesystem::path base;  // What a relative path starts from.
};

struct Setting {
  enum class Shape { kPlain, kSwitch, kList, kMap };

  std::string key;  // Such as "offers.gang_hold".
  Shape shape;
  std::function<void(const RawValue&)> apply;
  std::string help;

  std::string flag() const;      // --offers-gang-hold
  std::string variable() const;  // OFFERGATE_OFFERS_GANG_HOLD
  // From a flag or a variable: a list is "a,b", and a map is "a=1,b=2".
  void apply_text(const std::string& text) const;
};

// Each entry writes into `settings`, which must outlive it.
std::vector<Setting> setting_table(Settings& settings);

// The defaults, then the file if one is named, then OFFERGATE_* variables, then `flags`, which go by key.
// Refuses with every faulty value and where it stands.
Settings load_settings(const std::string& file, const TextMap& flags);

}  // namespace offergate::app
