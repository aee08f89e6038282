#include "health_check_json.h"

#include "field_readers.h"

namespace offergate {
namespace {

// Each run is a process on the agent, and each failure a status update.
constexpr Duration kShortest = 100ms;

auto into_port_name(std::string& target) {
  return [&target](const Field& field) {
    if (field.json().is_number()) field.fail(R"(takes the name of one of the pool's ports, like "http")");
    target = field.name();
  };
}

auto into_path(std::string& target) {
  return [&target](const Field& field) {
    target = field.name(kLongestPath);
    if (!target.starts_with('/') || target.find(' ') != std::string::npos)
      field.fail("must begin with '/' and hold no space, like /ping");
  };
}

}  // namespace

HealthCheck read_health_check(const Field& object) {
  HealthCheck check;
  int kinds = 0;
  const auto choose = [&](HealthCheck::Kind kind) {
    check.kind = kind;
    ++kinds;
  };
  Fields(object)
      .on("http",
          [&](const Field& field) {
            choose(HealthCheck::Kind::kHttp);
            Fields(field)
                .require("port", into_port_name(check.port))
                .on("path", into_path(check.path))
                .finish();
          })
      .on("tcp",
          [&](const Field& field) {
            choose(HealthCheck::Kind::kTcp);
            Fields(field).require("port", into_port_name(check.port)).finish();
          })
      .on("argv",
          [&](const Field& field) {
            choose(HealthCheck::Kind::kCommand);
            into_argv(check.argv)(field);
          })
      .on("interval", into_duration(check.interval, kShortest))
      .on("timeout", into_duration(check.timeout, kShortest))
      .on("grace", into_duration(check.grace))
      .on("failures", into_int(check.failures, 1, 1'000'000))
      .instead_of("command", R"(use argv, like "argv": ["test", "-e", "ready"])")
      .finish();
  if (kinds != 1) {
    object.fail(
        R"(give exactly one of "http": {"port": NAME, "path": "/ping"}, "tcp": {"port": NAME} and "argv": [...])");
  }
  return check;
}

Json health_check_to_json(const HealthCheck& check) {
  Json object{{"interval", format_duration(check.interval)},
              {"timeout", format_duration(check.timeout)},
              {"grace", format_duration(check.grace)},
              {"failures", check.failures}};
  switch (check.kind) {
    case HealthCheck::Kind::kHttp: object["http"] = {{"port", check.port}, {"path", check.path}}; break;
    case HealthCheck::Kind::kTcp: object["tcp"]["port"] = check.port; break;
    case HealthCheck::Kind::kCommand: object["argv"] = check.argv; break;
  }
  return object;
}

}  // namespace offergate
