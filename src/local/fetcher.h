#pragma once

#include <cstdint>
#include <filesystem>

#include "job.h"

// Mesos's fetcher. Errors name a file and its host but never its whole URL, which may be a secret.
namespace offergate::local {

constexpr uintmax_t kCacheBytes = uintmax_t{2} << 30;

// The cache's copy of `download`, fetched first if need be. No descriptor when it is not to be cached.
Descriptor open_cached(const Download& download, const std::filesystem::path& cache,
                       uintmax_t capacity = kCacheBytes);
// Puts `download` in the working directory and unpacks it there. `cached` comes from open_cached().
void fetch(const Download& download, const Descriptor& cached);

}  // namespace offergate::local
