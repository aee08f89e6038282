#include "jvm_options.h"

#include "offergate/spec/flink_conf.h"
#include "offergate/spec/shell_words.h"

namespace offergate {
namespace {

// Quotes around several options, as flink-conf.yaml often has them, do not make them one. Within a property,
// only a '-' begins the next option: Flink's scripts would hand the JVM a stray word there.
std::vector<ShellWord> options_in(const ShellWord& word) {
  if (!word.begins_with_quote) return {word};
  std::vector<ShellWord> options(1);
  const auto extend = [&](WordPart part) {
    if (!part.text.empty()) options.back().parts.push_back(std::move(part));
  };
  for (const WordPart& part : word.parts) {
    std::string_view rest = part.text;
    for (size_t gap = 0;
         !part.is_variable && (gap = rest.find_first_of(" \t\r\n")) != std::string_view::npos;) {
      const size_t next = std::min(rest.find_first_not_of(" \t\r\n", gap), rest.size());
      extend({std::string(rest.substr(0, gap))});
      const std::string_view so_far =
          options.back().parts.empty() ? "" : std::string_view(options.back().parts.front().text);
      if (next < rest.size() && rest[next] != '-' &&
          (so_far.starts_with("-D") || so_far.starts_with("-XX:"))) {
        extend({std::string(rest.substr(gap, next - gap))});
      } else {
        options.emplace_back();
      }
      rest.remove_prefix(next);
    }
    extend({std::string(rest), part.is_variable});
  }
  std::erase_if(options, [](const ShellWord& option) { return option.parts.empty(); });
  return options;
}

// A variable that stands alone gets no quotes, since it may hold several options.
std::string line_of(const ShellWord& option) {
  if (option.parts.size() == 1 && option.parts.front().is_variable) return option.text() + "\n";
  std::string line;
  for (const WordPart& part : option.parts) {
    if (part.is_variable) {
      line += "${" + part.text + "}";
      continue;
    }
    for (const char c : part.text) {
      if (c == '"' || c == '\\' || c == '{' || c == '\n' || c == '\r') line += '\\';
      line += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
    }
  }
  const bool is_plain = line.find_first_of(" \t\f\v#'\\{") == std::string::npos;
  return is_plain ? line + "\n" : '"' + line + "\"\n";
}

std::string lines_of(std::string_view value) {
  std::string lines;
  for (const ShellWord& word : split_shell_words(value)) {
    for (const ShellWord& option : options_in(word)) lines += line_of(option);
  }
  return lines;
}

std::string collect(const TextMap& conf, const TextMap& env, bool is_jobmanager, bool with_variables) {
  std::string lines;
  for (const auto& [variable, scope] : {std::pair("FLINK_ENV_JAVA_OPTS", "all"),
                                        is_jobmanager ? std::pair("FLINK_ENV_JAVA_OPTS_JM", "jobmanager")
                                                      : std::pair("FLINK_ENV_JAVA_OPTS_TM", "taskmanager")}) {
    if (const std::string value = value_of(env, variable); value.empty()) {
      for (const std::string prefix : {"env.java.default-opts.", "env.java.opts."})
        lines += lines_of(value_of(conf, prefix + scope));
    } else if (with_variables) {
      lines += lines_of(value);
    }
  }
  return lines;
}

}  // namespace

bool is_jvm_options_key(std::string_view key) {
  return key.starts_with("env.java.") && key.find("opts") != std::string_view::npos;
}

std::string jvm_option_lines(const TextMap& conf, const TextMap& env, bool is_jobmanager) {
  return collect(conf, env, is_jobmanager, true);
}

std::string jvm_option_lines_beside(const TextMap& conf, const TextMap& env, bool is_jobmanager) {
  return collect(conf, env, is_jobmanager, false);
}

}  // namespace offergate
