#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace offergate::net {

// `bytes` bytes from OpenSSL's generator, in hex.
std::string random_hex(size_t bytes);
// HMAC-SHA-256, in hex.
std::string keyed_digest(std::string_view key, std::string_view text);
// Both are SHA-256, in hex. The second is that of the first certificate in a PEM file.
std::string digest_of_file(const std::filesystem::path& file);
std::string fingerprint_in_file(const std::filesystem::path& file);
// Takes the same time wherever the two differ, and whatever their lengths.
bool same_secret(std::string_view a, std::string_view b);
// A PKCS #12 file with a P-256 key and its self-signed certificate. Equal seeds give the same key and
// subject, so each such certificate vouches for the others.
std::string key_store_from_seed(const std::string& seed, const std::string& password);
std::string base64(std::string_view bytes);
// Refuses anything but base64.
std::string from_base64(std::string_view text);

}  // namespace offergate::net
