#pragma once

#include "target.h"

// What the commands that also take a pool do with an application. Each returns the exit status.
namespace offergate::client {

int scale_application(Gateway& gateway, const Target& application, int64_t parallelism,
                      const Arguments& arguments);
int restart_application(Gateway& gateway, const Target& application, const Arguments& arguments);
int delete_application(Gateway& gateway, const Target& application, const Arguments& arguments);

}  // namespace offergate::client
