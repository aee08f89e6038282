#include "spec_files.h"

#include <iostream>
#include <set>

#include "offergate/base/error.h"
#include "offergate/base/text.h"
#include "offergate/codec/document.h"
#include "terminal.h"

namespace offergate::client {
namespace {

using document::Documents, document::Node, document::read_json, document::read_yaml;

constexpr int kDeepestNesting = 32;
// What aliases may add to a file's size.
constexpr size_t kMostRepeatedBytes = size_t{16} << 20;
constexpr size_t kBytesPerNode = 16;

// What the API wants of a scalar.
enum class Want { kTextOrNull, kText, kNumber, kBoolean };

// `place` is a path with "[]" for each index. The client's tests hold these lists to api/openapi.yaml.
Want want_at(std::string_view place) {
  static const std::set<std::string_view> kNumbers{"count",
                                                   "cpus",
                                                   "gpus",
                                                   "priority",
                                                   "rollout_batch",
                                                   "ports[].port",
                                                   "flink.slots",
                                                   "slots",
                                                   "health_check.failures",
                                                   "parallelism",
                                                   "savepoints.keep",
                                                   "retries"};
  static const std::set<std::string_view> kBooleans{
      "preemptible",       "suspended",      "placement.gang", "placement.restart_together",
      "uris[].executable", "uris[].extract", "uris[].cache",   "container.force_pull"};
  if (place.starts_with("jobmanager.") || place.starts_with("taskmanager."))
    place.remove_prefix(place.find('.') + 1);
  if (kNumbers.contains(place) || place.starts_with("resources.")) return Want::kNumber;
  if (kBooleans.contains(place)) return Want::kBoolean;
  const bool is_free_text = place.starts_with("env.") || place.starts_with("labels.") ||
                            place.ends_with("[]") || place.starts_with("conf.") ||
                            place.starts_with("flink.conf.") || place.starts_with("flink.file_conf.");
  return is_free_text ? Want::kText : Want::kTextOrNull;
}

Json number_of(const Node& node, const std::string& path) {
  const std::string_view digits =
      std::string_view(node.text).substr(node.text.find_first_of("+-") == 0 ? 1 : 0);
  // YAML 1.1 reads 012 as ten, and 1.2 as twelve.
  const bool may_be_octal =
      digits.size() > 1 && digits[0] == '0' && std::isdigit(static_cast<unsigned char>(digits[1])) != 0;
  const std::optional<double> number = to_number(node.text);
  if (!number || may_be_octal)
    reject("line {}: {}: {} is not a plain number; write it like 12 or 0.5", node.line, path,
           quote(node.text));
  return json_number(*number);
}

Json boolean_of(const Node& node, const std::string& path) {
  const std::string word = lower(node.text);
  if (!contains({"true", "yes", "on", "false", "no", "off"}, word))
    reject("line {}: {}: {} is neither true nor false", node.line, path, quote(node.text));
  return contains({"true", "yes", "on"}, word);
}

// Without one of these an application is still valid, but is another one: a session cluster, or a job without
// its state.
bool is_vital(std::string_view place) {
  if (place == "jar" || place == "state_dir") return true;
  const bool is_key = place.starts_with("conf.") || place.starts_with("jobmanager.flink.");
  return is_key && (place.ends_with("conf.execution.state-recovery.path") ||
                    place.ends_with("conf.execution.savepoint.path"));
}

Json scalar_of(const Node& node, const std::string& path, std::string_view place) {
  if (node.kind != Node::Kind::kNull && trim(node.text).empty() && is_vital(place))
    reject(
        "line {}: {}: it is blank, as a template leaves it when a variable is not set; give a value, or "
        "remove the line",
        node.line, path);
  const Want want = want_at(place);
  if (node.kind == Node::Kind::kBlank) {
    // As a template leaves it whose variable was not set.
    if (want == Want::kNumber || want == Want::kBoolean)
      reject("line {}: {}: it has no value; give one, or remove the line", node.line, path);
    const bool is_variable =
        want == Want::kText && !place.ends_with("[]") && place.find("conf.") == std::string::npos;
    return is_variable ? Json("") : Json();
  }
  if (node.kind == Node::Kind::kNull)
    return want == Want::kText && !node.text.empty() ? Json(node.text) : Json();
  if (node.kind == Node::Kind::kPlain && want == Want::kNumber) return number_of(node, path);
  if (node.kind == Node::Kind::kPlain && want == Want::kBoolean) return boolean_of(node, path);
  return node.text;
}

// Finds the specs in one file's documents, and gives their scalars the types that the API wants.
class SpecReader {
 public:
  SpecReader(std::string file, size_t file_size, std::vector<Spec>& into)
      : file_(std::move(file)), budget_(file_size * kBytesPerNode + kMostRepeatedBytes), specs_(into) {}

  void read_document(const Node& root) {
    if (root.kind == Node::Kind::kBlank) return;
    if (root.kind == Node::Kind::kList) return read_list(root, "");
    // As `get -o json` writes a list.
    if (root.kind == Node::Kind::kMap && root.children.size() == 2 &&
        root.children[1]->kind == Node::Kind::kList) {
      if (root.children[0]->text == "pools") return read_list(*root.children[1], "pool");
      if (root.children[0]->text == "applications") return read_list(*root.children[1], "application");
    }
    read_spec(root, "");
  }

 private:
  using Members = std::map<std::string, std::pair<int, const Node*>>;

  void read_list(const Node& list, const std::string& kind) {
    for (const Node* item : list.children) read_spec(*item, kind);
  }

  void read_spec(const Node& node, std::string kind) {
    if (node.kind != Node::Kind::kMap)
      reject("line {}: expected a pool or an application, with fields like id: NAME", node.line);
    Spec spec{.file = file_, .line = node.line};
    Json& body = spec.body = convert(node, "", "", 0, spec);
    if (const Json given = body.value("kind", Json()); !given.is_null())
      kind = given.is_string() ? lower(given.get<std::string>()) : given.type_name();
    if (!contains({"", "pool", "application"}, kind))
      reject("line {}: kind: unknown kind {}; use pool or application", spec.lines.at("kind"), quote(kind));
    if (kind.empty() && (body.contains("jar") || body.contains("taskmanager")))
      reject("line {}: this has the fields of an application; add kind: application", node.line);
    const Json id = body.value("id", Json());
    if (!id.is_string() || id == "")
      reject("line {}: id: a spec needs one, so that applying it again finds the same {}", node.line,
             kind.empty() ? "pool" : kind);
    spec.id = id.get<std::string>();
    spec.is_application = kind == "application";
    if (body.contains("application") && body.contains("status"))
      return note(fmt::format("{}:{}: pool {} is left out, because its application manages it", file_,
                              node.line, spec.id));
    body.erase("kind");
    body.erase("status");
    specs_.push_back(std::move(spec));
  }

  void charge(const Node& node, int depth, size_t extra_bytes) {
    if (depth > kDeepestNesting)
      reject("line {}: it is nested more than {} levels deep, or holds itself", node.line, kDeepestNesting);
    const size_t cost = kBytesPerNode + node.text.size() + extra_bytes;
    if (cost > budget_) reject("line {}: the aliases repeat too much; use fewer", node.line);
    budget_ -= cost;
  }

  // A map's own keys come before those that it merges with <<, and an earlier merge before a later one.
  void collect(const Node& map, int depth, Members& members) {
    charge(map, depth, 0);
    std::map<std::string_view, int> own;
    const Node* merged = nullptr;
    for (size_t i = 0; i < map.children.size(); i += 2) {
      const Node& key = *map.children[i];
      charge(key, depth, 0);
      if (key.kind != Node::Kind::kPlain && key.kind != Node::Kind::kQuoted)
        reject("line {}: a field's name must be text; put a value with braces or a colon in quotes",
               key.line);
      if (const auto [first, is_new] = own.emplace(key.text, key.line); !is_new)
        reject("line {}: {} is also on line {}; keep one{}", key.line, quote(key.text), first->second,
               depth == 0 ? ", or put --- between two specs" : "");
      if (key.kind == Node::Kind::kPlain && key.text == "<<") {
        merged = map.children[i + 1];
      } else {
        members.try_emplace(key.text, key.line, map.children[i + 1]);
      }
    }
    if (merged == nullptr) return;
    for (const Node* source : merged->kind == Node::Kind::kList ? merged->children : std::vector{merged}) {
      if (source->kind != Node::Kind::kMap) reject("line {}: << takes a map or a list of maps", own.at("<<"));
      collect(*source, depth + 1, members);
    }
  }

  Json convert(const Node& node, const std::string& path, const std::string& place, int depth, Spec& spec) {
    charge(node, depth, path.size());
    if (node.kind == Node::Kind::kList) {
      Json list = Json::array();
      for (const Node* item : node.children) {
        const std::string item_path = fmt::format("{}[{}]", path, list.size());
        spec.lines[item_path] = item->line;
        list.push_back(convert(*item, item_path, place + "[]", depth + 1, spec));
      }
      return list;
    }
    if (node.kind != Node::Kind::kMap) return scalar_of(node, path, place);
    Members members;
    collect(node, depth, members);
    Json object = Json::object();
    for (const auto& [key, member] : members) {
      const std::string step = (depth == 0 ? "" : ".") + key;
      spec.lines[path + step] = member.first;
      object[key] = convert(*member.second, path + step, place + step, depth + 1, spec);
    }
    return object;
  }

  std::string file_;
  size_t budget_;
  std::vector<Spec>& specs_;
};

// "line 3: ..." becomes "FILE:3: ...", which editors can follow.
std::string in_file(const std::string& file, std::string_view message) {
  for (const std::string_view start : {"line ", "not valid JSON: parse error at line "}) {
    if (!message.starts_with(start)) continue;
    message.remove_prefix(start.size());
    const size_t end = message.find_first_not_of("0123456789");
    return fmt::format("{}:{}:{}{}", file, message.substr(0, end),
                       message[end] == ',' ? " not valid JSON at" : "", message.substr(end + 1));
  }
  return fmt::format("{}: {}", file, message);
}

void read_file(const std::string& path, std::vector<Spec>& specs) {
  const std::string name = path == "-" ? "stdin" : path;
  const std::string text = path == "-" ? read_text(std::cin, name) : read_text_file(path);
  try {
    Documents documents;
    (lower(path).ends_with(".json") || Json::accept(text) ? read_json : read_yaml)(text, documents);
    if (std::all_of(documents.roots.begin(), documents.roots.end(),
                    [](const Node* root) { return root->kind == Node::Kind::kBlank; }))
      reject("it holds no spec");
    SpecReader reader(name, text.size(), specs);
    for (const Node* root : documents.roots) reader.read_document(*root);
  } catch (const Refusal& refusal) {
    throw Refusal(Refusal::Kind::kInvalid, in_file(name, refusal.what()));
  }
}

}  // namespace

std::string Spec::locate(std::string_view message) const {
  // A field that is missing has no line, so the nearest one above it is taken.
  int found = line;
  for (size_t end = message.find(": "); end != std::string_view::npos && end > 0;
       end = message.find_last_of(".[", end - 1)) {
    if (const auto field = lines.find(message.substr(0, end)); field != lines.end()) {
      found = field->second;
      break;
    }
  }
  return fmt::format("{}:{}: {}", file, found, message);
}

std::vector<Spec> read_specs(const std::vector<std::string>& files) {
  std::vector<Spec> specs;
  std::vector<std::string> faults;
  for (const std::string& file : files) {
    try {
      read_file(file, specs);
    } catch (const Refusal& refusal) {
      faults.emplace_back(refusal.what());
    }
  }
  std::map<std::string_view, const Spec*> by_id;
  for (const Spec& spec : specs) {
    if (const auto [first, is_new] = by_id.emplace(spec.id, &spec); !is_new) {
      faults.push_back(spec.locate(fmt::format("id: {} is also at {}:{}; keep one", quote(spec.id),
                                               first->second->file, first->second->lines.at("id"))));
    }
  }
  if (!faults.empty()) throw Refusal(std::move(faults));
  return specs;
}

}  // namespace offergate::client
