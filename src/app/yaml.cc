#include "yaml.h"

#include <yaml-cpp/emitter.h>

#include "offergate/codec/document.h"

namespace offergate::app {
namespace {

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& member : value.items())
      emit(out << YAML::Key << member.key() << YAML::Value, member.value());
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& item : value) emit(out, item);
    out << YAML::EndSeq;
  } else {
    out << (value.is_string() ? value.get<std::string>() : value.dump());
  }
}

Json json_of(const document::Node& node) {
  using Kind = document::Node::Kind;
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) {
    const Json typed = node.kind == Kind::kPlain ? Json::parse(node.text, nullptr, false) : Json();
    return typed.is_number() || typed.is_boolean() ? typed : Json(node.text);
  }
  Json value = node.kind == Kind::kMap ? Json::object() : Json::array();
  for (const auto& [key, member] : node.members()) value[key.text] = json_of(member);
  for (size_t i = 0; node.kind == Kind::kList && i < node.children.size(); ++i)
    value.push_back(json_of(*node.children[i]));
  return value;
}

}  // namespace

Json yaml_to_json(const std::string& text) {
  document::Documents documents;
  return json_of(document::read_one_yaml(text, documents));
}

std::string json_to_yaml(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  return std::string(out.c_str()) + "\n";
}

}  // namespace offergate::app
