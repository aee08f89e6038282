#include <sstream>

#include "offergate/app/flink_import.h"
#include "offergate/base/error.h"
#include "yaml.h"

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
    if (!file.options.insert_or_assign(key, trim(line.substr(colon + 2))).second) {
      file.warnings.push_back(fmt::format("line {}: {} is set again, and this value counts, as in Flink 1.13",
                                          number, quote(key)));
    }
  }
  return file;
}

void flatten(const YAML::Node& node, const std::string& key, int depth, TextMap& options) {
  if (depth > kDeepestNesting || options.size() > kMostOptions)
    reject("line {}: this is nested too deeply or has too many options", line_of(node));
  if (node.IsNull()) return;
  if (node.IsMap()) {
    for (const auto& entry : node)
      flatten(entry.second, (key.empty() ? "" : key + ".") + entry.first.Scalar(), depth + 1, options);
    return;
  }
  if (key.empty()) reject("line {}: expected lines of NAME: VALUE", line_of(node));
  std::vector<std::string> items;
  for (const auto& item : node) items.push_back(item.Scalar());
  const std::string value =
      node.IsScalar() ? node.Scalar() : join(items, key.starts_with("mesos.") ? "," : ";");
  if (!options.emplace(key, value).second)
    reject("line {}: {} is set twice; keep one", line_of(node), quote(key));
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
    // Flink goes by the name; the content decides for a file that has neither of its names.
    const bool is_yaml =
        path.filename() == "config.yaml" || (path.filename() != "flink-conf.yaml" && looks_nested(text));
    FlinkFile file = is_yaml ? FlinkFile() : read_lines(text);
    if (is_yaml) flatten(parse_yaml(text), "", 0, file.options);
    if (!is_yaml && looks_nested(text))
      file.warnings.emplace_back(
          "Flink 1.13 ignores nesting; name the file config.yaml to have it read as YAML");
    if (file.options.empty()) reject("it holds no option; name a flink-conf.yaml with lines of KEY: VALUE");
    return file;
  });
}

}  // namespace offergate::app
