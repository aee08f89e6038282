#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>
#include <openssl/pkcs12.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "offergate/net/secrets.h"

namespace offergate::net {
namespace {

constexpr size_t kPointBytes = 65;

void require(bool worked) {
  if (!worked) throw std::runtime_error("OpenSSL could not make a key store");
}

template <typename Object>
auto owned(Object* object, void (*release)(Object*)) {
  require(object != nullptr);
  return std::unique_ptr<Object, void (*)(Object*)>(object, release);
}

auto key_from_seed(const std::string& seed) {
  const auto curve = owned(EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1), EC_GROUP_free);
  const auto numbers = owned(BN_CTX_new(), BN_CTX_free);
  BIGNUM* read = nullptr;
  BN_hex2bn(&read, keyed_digest(seed, "P-256").c_str());
  const auto secret = owned(read, BN_clear_free);
  require(BN_nnmod(read, read, EC_GROUP_get0_order(curve.get()), numbers.get()) == 1);
  const auto point = owned(EC_POINT_new(curve.get()), EC_POINT_free);
  std::array<unsigned char, kPointBytes> bytes{};
  require(EC_POINT_mul(curve.get(), point.get(), secret.get(), nullptr, nullptr, numbers.get()) == 1 &&
          EC_POINT_point2oct(curve.get(), point.get(), POINT_CONVERSION_UNCOMPRESSED, bytes.data(),
                             bytes.size(), numbers.get()) == bytes.size());

  const auto builder = owned(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, SN_X9_62_prime256v1, 0);
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_PRIV_KEY, secret.get());
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, bytes.data(), bytes.size());
  const auto parameters = owned(OSSL_PARAM_BLD_to_param(builder.get()), OSSL_PARAM_free);
  const auto context = owned(EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  require(EVP_PKEY_fromdata_init(context.get()) == 1 &&
          EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_KEYPAIR, parameters.get()) == 1);
  return owned(key, EVP_PKEY_free);
}

// It has no end, because a job may run for years and agents' clocks differ. Signatures are random, so each
// process has another certificate for the key. Java takes one for another only as its authority.
auto certificate_for(EVP_PKEY* key) {
  auto certificate = owned(X509_new(), X509_free);
  X509* made = certificate.get();
  X509_NAME* name = X509_get_subject_name(made);
  const auto* common_name = reinterpret_cast<const unsigned char*>("flink.internal");
  const auto authority = owned(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE"), X509_EXTENSION_free);
  require(X509_set_version(made, X509_VERSION_3) == 1 &&
          ASN1_INTEGER_set(X509_get_serialNumber(made), 1) == 1 &&
          X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1 &&
          X509_set_issuer_name(made, name) == 1 &&
          ASN1_TIME_set_string_X509(X509_getm_notBefore(made), "20000101000000Z") == 1 &&
          ASN1_TIME_set_string_X509(X509_getm_notAfter(made), "99991231235959Z") == 1 &&
          X509_add_ext(made, authority.get(), -1) == 1 && X509_set_pubkey(made, key) == 1 &&
          X509_sign(made, key, EVP_sha256()) > 0);
  return certificate;
}

}  // namespace

std::string key_store_from_seed(const std::string& seed, const std::string& password) {
  const auto key = key_from_seed(seed);
  // The password is no secret, so one round of hashing is enough.
  const auto store = owned(PKCS12_create(password.c_str(), "flink", key.get(),
                                         certificate_for(key.get()).get(), nullptr, 0, 0, 1, 1, 0),
                           PKCS12_free);
  std::string bytes(static_cast<size_t>(i2d_PKCS12(store.get(), nullptr)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(bytes.data());
  require(i2d_PKCS12(store.get(), &end) > 0);
  return bytes;
}

}  // namespace offergate::net
