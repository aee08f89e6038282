#include <sstream>

#include "offergate/app/flink_import.h"
#include "offergate/base/error.h"
#include "offergate/codec/document.h"
#include "offergate/codec/yaml_spacing.h"
#include "offergate/spec/shell_words.h"

namespace offergate::app {
namespace {

constexpr int kDeepestNesting = 16;
constexpr size_t kMostOptions = 10'000;

// As in Flink 1.13: '#' begins a comment anywhere, quotes are part of the value, and the last line wins.
FlinkFile read_lines(const std::string& text) {
  FlinkFile file;
  int number = 0;
  for (const std::string& whole : split(text, '\n')) {
    ++number;
    const std::string_view line = trim(std::string_view(whole).substr(0, whole.find('#')));
    if (line.empty() || line == "---") continue;
    if (has_false_separator(line))
      reject("line {}: a no-break space follows the colon; type a plain space", number);
    const size_t colon = line.find(": ");
    if (colon == 0 || colon == std::string_view::npos) {
      file.warnings.push_back(
          fmt::format("line {}: {} is skipped, as Flink 1.13 skips it; it needs a colon, a space and a value",
                      number, quote(line.substr(0, line.find_first_of(":= \t")))));
      continue;
    }
    const std::string key(trim(line.substr(0, colon)));
    if (key.starts_with('"') || key.starts_with('\'') || key.starts_with("- ")) {
      reject("line {}: {} is not the name of a Flink option; name a flink-conf.yaml with lines of KEY: VALUE",
             number, quote(key));
    }
    const std::string_view value = trim(line.substr(colon + 2));
    if (key.starts_with("mesos.") && value.find_first_of("\"'") == 0 && value.ends_with(value.front())) {
      file.warnings.push_back(
          fmt::format("line {}: the quotes are part of the value of {}, as in Flink 1.13; remove them unless "
                      "they are meant",
                      number, quote(key)));
    }
    if (!file.options.insert_or_assign(key, value).second) {
      file.warnings.push_back(fmt::format("line {}: {} is set again, and this value counts, as in Flink 1.13",
                                          number, quote(key)));
    }
  }
  return file;
}

void flatten(const document::Node& node, const std::string& key, int depth, size_t& visits,
             TextMap& options) {
  if (depth > kDeepestNesting || ++visits > kMostOptions)
    reject("line {}: this is nested too deeply or has too many options", node.line);
  if (node.is_null()) return;
  if (node.kind == document::Node::Kind::kMap) {
    for (const auto& entry : node.members())
      flatten(entry.second, (key.empty() ? "" : key + ".") + entry.first.text, depth + 1, visits, options);
    return;
  }
  if (key.empty()) reject("line {}: expected lines of NAME: VALUE", node.line);
  std::vector<std::string> items;
  for (const document::Node* item : node.children) items.push_back(item->text);
  const std::string value = node.is_scalar() ? node.text : join(items, key.starts_with("mesos.") ? "," : ";");
  if (!options.emplace(key, value).second)
    reject("line {}: {} is set twice; keep one", node.line, quote(key));
}

// Marathon started flink-mesos with a command line, whose -D options were part of the configuration.
FlinkFile read_marathon_app(const Json& app) {
  std::vector<std::string> words;
  const Json command = app.value("cmd", Json());
  for (const ShellWord& word : split_shell_words(command.is_string() ? command.get<std::string>() : ""))
    words.push_back(word.text());
  for (const Json& argument : app.value("args", Json::array())) {
    if (argument.is_string()) words.push_back(argument.get<std::string>());
  }
  FlinkFile file{
      .warnings = {"only the -D options of this Marathon app are read; import the flink-conf.yaml that it "
                   "ran with, with these options added as lines, to get the rest"}};
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with("-D")) continue;
    const std::string option = words[i] == "-D" && i + 1 < words.size() ? words[++i] : words[i].substr(2);
    const size_t equals = std::min(option.find('='), option.size());
    const std::string key = option.substr(0, equals);
    const std::string value = equals == option.size() ? "true" : option.substr(equals + 1);
    if (value.find_first_of("$`") != std::string::npos && !key.starts_with("env.java.")) {
      file.warnings.push_back(
          fmt::format("{} is skipped, because a shell worked its value out; set it yourself", quote(key)));
    } else if (!key.empty() && !value.empty()) {
      file.options[key] = value;
    }
  }
  if (file.options.empty())
    reject("it is JSON, but not a Marathon app with -D options in cmd or args; name a flink-conf.yaml");
  return file;
}

// A key without a value, and an indented line beneath it.
bool looks_nested(const std::string& text) {
  std::istringstream lines(text);
  bool opens = false;
  for (std::string line; std::getline(lines, line);) {
    const std::string_view content = trim(std::string_view(line).substr(0, line.find('#')));
    if (content.empty()) continue;
    if (opens && (line[0] == ' ' || line[0] == '\t')) return true;
    opens = content.ends_with(':') && content.find(' ') == std::string_view::npos;
  }
  return false;
}

}  // namespace

FlinkFile read_flink_file(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  return within(path.string(), [&] {
    if (trim(text).starts_with('{')) return read_marathon_app(parse_user_json(text));
    if (trim(text).starts_with('[')) reject("it is a list; name a flink-conf.yaml, or one Marathon app");
    // Flink goes by the name; the content decides for a file that has neither of its names.
    const bool is_yaml =
        path.filename() == "config.yaml" || (path.filename() != "flink-conf.yaml" && looks_nested(text));
    FlinkFile file = is_yaml ? FlinkFile() : read_lines(text);
    document::Documents documents;
    size_t visits = 0;
    if (is_yaml) flatten(document::read_one_yaml(text, documents), "", 0, visits, file.options);
    if (!is_yaml && looks_nested(text))
      file.warnings.emplace_back(
          "Flink 1.13 ignores nesting; name the file config.yaml to have it read as YAML");
    if (file.options.empty()) reject("it holds no option; name a flink-conf.yaml with lines of KEY: VALUE");
    return file;
  });
}

}  // namespace offergate::app
