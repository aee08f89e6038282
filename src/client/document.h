#pragma once

#include <deque>
#include <string>
#include <vector>

namespace offergate::client {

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
};

// The documents of one file. An alias is a second pointer to its anchor's node, which may be above it.
struct Documents {
  std::deque<Node> nodes;
  std::vector<const Node*> roots;
};

// Both refuse malformed text, naming the line.
void read_json(const std::string& text, Documents& into);
void read_yaml(const std::string& text, Documents& into);

}  // namespace offergate::client
