#include "offergate/net/secrets.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <vector>

#include "fingerprint.h"
#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate::net {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Digest digest_of(std::string_view text) {
  Digest digest{};
  SHA256(bytes_of(text), text.size(), digest.data());
  return digest;
}

}  // namespace

std::string random_hex(size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (RAND_bytes(random.data(), static_cast<int>(bytes)) != 1)
    throw std::runtime_error("OpenSSL has no randomness");
  return fmt::format("{:02x}", fmt::join(random, ""));
}

std::string keyed_digest(std::string_view key, std::string_view text) {
  Digest digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(), digest.data(),
       nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string digest_of_file(const std::filesystem::path& file) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(context.get(), EVP_sha256());
  std::ifstream in(file, std::ios::binary);
  for (std::string block(size_t{1} << 16, '\0'); in.read(block.data(), std::ssize(block)).gcount() > 0;)
    EVP_DigestUpdate(context.get(), block.data(), static_cast<size_t>(in.gcount()));
  if (!in.eof()) reject("{} cannot be read", quote(file.string()));
  Digest digest{};
  EVP_DigestFinal(context.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string fingerprint_of(const X509* certificate) {
  Digest digest{};
  if (certificate == nullptr || X509_digest(certificate, EVP_sha256(), digest.data(), nullptr) != 1)
    return "";
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string fingerprint_in_file(const std::filesystem::path& file) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(BIO_new_file(file.c_str(), "r"), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      in ? PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr) : nullptr, X509_free);
  if (!certificate) reject("{} holds no PEM certificate", quote(file.string()));
  return fingerprint_of(certificate.get());
}

bool same_secret(std::string_view a, std::string_view b) {
  return CRYPTO_memcmp(digest_of(a).data(), digest_of(b).data(), SHA256_DIGEST_LENGTH) == 0;
}

std::string base64(std::string_view bytes) {
  std::vector<unsigned char> text((bytes.size() + 2) / 3 * 4 + 1);
  const int length = EVP_EncodeBlock(text.data(), bytes_of(bytes), static_cast<int>(bytes.size()));
  return {text.begin(), text.begin() + length};
}

std::string from_base64(std::string_view text) {
  std::vector<unsigned char> bytes(text.size() / 4 * 3 + 1);
  const int length = EVP_DecodeBlock(bytes.data(), bytes_of(text), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (length < padding) reject("{} is not base64", quote(text));
  return {bytes.begin(), bytes.begin() + length - padding};
}

}  // namespace offergate::net
