#include "masking.h"

#include "offergate/spec/pool_spec.h"

namespace offergate::app {
namespace {

// A URL with a password or a signature.
bool has_credentials_in_url(std::string_view text) {
  const size_t scheme = text.find("://");
  return scheme != std::string_view::npos && text.find_first_of("@?", scheme) != std::string_view::npos;
}

// Text such as JVM options and Docker's parameters carries names of its own.
bool holds_secret(std::string_view name, std::string_view text) {
  const bool names_a_file = name == "secret_file";
  const bool has_secret_name =
      is_secret_key(name) || lower(name).ends_with("_key") || lower(name).ends_with("pass");
  return (has_secret_name && !names_a_file) || has_credentials_in_url(text) ||
         (text.find('=') != std::string_view::npos && is_secret_key(text));
}

void mask(Json& value, std::string_view name) {
  if (value.is_string() && holds_secret(name, value.get_ref<const std::string&>())) value = kHidden;
  if (!value.is_structured()) return;
  for (const auto& member : value.items()) mask(member.value(), value.is_object() ? member.key() : name);
}

}  // namespace

Json with_secrets_masked(Json document) {
  mask(document, "");
  return document;
}

}  // namespace offergate::app
