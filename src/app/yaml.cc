#include "yaml.h"

#include "offergate/base/error.h"
#include "offergate/base/text.h"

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

}  // namespace

YAML::Node parse_yaml(const std::string& text) {
  check_yaml_spacing(text);
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    const auto is_empty = [](const YAML::Node& document) { return document.IsNull(); };
    const auto first = std::find_if_not(documents.begin(), documents.end(), is_empty);
    if (first == documents.end()) return {};
    const auto second = std::find_if_not(first + 1, documents.end(), is_empty);
    if (second != documents.end())
      reject("line {}: a second YAML document begins here; remove the --- before it", line_of(*second));
    return *first;
  } catch (const YAML::Exception& error) {
    reject("line {}: not valid YAML: {}; check the indentation, and put a value like * in quotes",
           error.mark.line + 1, printable(error.msg));
  }
}

Json yaml_to_json(const YAML::Node& node) {
  if (node.IsScalar()) {
    const Json typed = node.Tag() == "?" ? Json::parse(node.Scalar(), nullptr, false) : Json();
    return typed.is_number() || typed.is_boolean() ? typed : Json(node.Scalar());
  }
  if (node.IsNull()) return nullptr;
  Json value = node.IsMap() ? Json::object() : Json::array();
  for (const auto& child : node) {
    if (node.IsMap()) {
      value[child.first.Scalar()] = yaml_to_json(child.second);
    } else {
      value.push_back(yaml_to_json(child));
    }
  }
  return value;
}

std::string json_to_yaml(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  return std::string(out.c_str()) + "\n";
}

}  // namespace offergate::app
