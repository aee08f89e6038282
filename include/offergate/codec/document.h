#pragma once

#include <deque>
#include <string>
#include <vector>

// Files that people write, as YAML or JSON: specs, settings and Flink's configuration.
namespace offergate::document {

// A value as it was written, before any scalar has a type.
struct Node {
  enum class Kind {
    kNull,   // `text` is YAML's spelling of it, if it has one.
    kBlank,  // Nothing follows a YAML key or dash.
    kPlain,  // Without quotes, so it may be a number or a boolean.
    kQuoted,
    kList,
    kMap
  };

  Kind kind;
  int line;
  std::string text;
  std::vector<const Node*> children;  // A map has each key before its value.

  bool is_null() const { return kind == Kind::kNull || kind == Kind::kBlank; }
  bool is_scalar() const { return kind == Kind::kPlain || kind == Kind::kQuoted; }
  // A map's keys with their values. None for any other kind.
  std::vector<std::pair<const Node&, const Node&>> members() const;
};

// The documents of one file. An alias is a second pointer to its anchor's node, which may be above it.
struct Documents {
  std::deque<Node> nodes;
  std::vector<const Node*> roots;
};

// Both refuse malformed text, naming the line, and a file that would take too much memory.
void read_json(const std::string& text, Documents& into);
void read_yaml(const std::string& text, Documents& into);
// For a file of one document. Blank text gives a null node.
const Node& read_one_yaml(const std::string& text, Documents& into);

}  // namespace offergate::document
