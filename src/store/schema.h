#pragma once

#include <array>

#include "database.h"

namespace offergate {

// Takes a database from format `from` to the next.
struct Migration {
  const char* sql;
  const char* sqlite_only = "";  // Mends rows of formats that PostgreSQL never had.
  const char* postgres_only = "";
};
const Migration& migration_from(int from);

namespace table {

constexpr Table kFramework{"framework", "only_row", 1};
constexpr Table kPools{"pools", "id", 1};
constexpr Table kAgents{"agents", "id", 1};
constexpr Table kWorkers{"workers", "serial", 1};
constexpr Table kEvents{"events", "number", 1};
constexpr Table kCordons{"cordons", nullptr, 1};
constexpr Table kSpecs{"specs", "pool", 2};
constexpr Table kApplications{"applications", "id", 3};
constexpr Table kApplicationSpecs{"application_specs", "id", 3};
constexpr Table kStints{"stints", nullptr, 4};
constexpr Table kDrains{"drains", nullptr, 5};
constexpr Table kSecrets{"secrets", "name", 6};
constexpr Table kApplicationVersions{"application_versions", "id", 7};
constexpr Table kProbe{"probe", "only_row", 1};

// What a gateway has stored of its work. A backup has these and the secrets.
inline constexpr std::array kOfState{kFramework,        kPools,   kAgents, kWorkers,
                                     kEvents,           kCordons, kSpecs,  kApplications,
                                     kApplicationSpecs, kStints,  kDrains, kApplicationVersions};

}  // namespace table

// The stored key of served files and of credentials, which becomes `fresh` if there is none.
std::string keep_secret(Database& database, const std::string& fresh);

}  // namespace offergate
