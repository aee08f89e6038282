#pragma once

#include <openssl/x509.h>

#include <string>

namespace offergate::net {

// SHA-256, in hex. Empty for null.
std::string fingerprint_of(const X509* certificate);

}  // namespace offergate::net
