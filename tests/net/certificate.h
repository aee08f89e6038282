#pragma once

#include "base/child_process.h"
#include "offergate/net/server.h"
#include "support/temporary_folder.h"

namespace offergate {

// A fresh self-signed certificate, which is its own authority.
class Certificate {
 public:
  explicit Certificate(const std::string& name = "IP:127.0.0.1") {
    ChildProcess openssl(
        {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
         "/CN=test", "-addext", "subjectAltName=" + name, "-keyout", "key.pem", "-out", file()},
        folder_.path());
    if (openssl.wait() != 0) throw std::runtime_error(openssl.output());
  }

  std::string file() const { return folder_.path() / "certificate.pem"; }
  net::ServerOptions server_options() const {
    return {.certificate_file = file(), .key_file = folder_.path() / "key.pem"};
  }

 private:
  TemporaryFolder folder_;
};

}  // namespace offergate
