#include "offergate/codec/document.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "offergate/base/error.h"
#include "offergate/base/text.h"
#include "offergate/codec/json.h"
#include "offergate/codec/yaml_spacing.h"

namespace offergate::document {
namespace {

// yaml-cpp takes up to 150 times the memory of its text.
constexpr size_t kLargestYaml = size_t{2} << 20;
constexpr size_t kMostNodes = 1'000'000;
// No UTF-8 text has this byte.
constexpr char kQuestionMark = '\xFF';

// yaml-cpp ends a value in braces at a '?', as in a URL's query, although YAML does not.
std::string with_question_marks_hidden(std::string text) {
  if (text.find(kQuestionMark) != std::string::npos) return text;
  for (size_t at = 0; (at = text.find('?', at + 1)) != std::string::npos;) {
    if (std::string_view(" \t\r\n{[,").find(text[at - 1]) == std::string_view::npos) text[at] = kQuestionMark;
  }
  return text;
}

class TreeBuilder {
 public:
  explicit TreeBuilder(Documents& documents) : documents_(documents) {}

  Node& add(Node::Kind kind, int line, std::string text = "") {
    if (documents_.nodes.size() == kMostNodes)
      reject("line {}: a file has at most {} values; split it", line, kMostNodes);
    Node& node = documents_.nodes.emplace_back(Node{kind, line, std::move(text)});
    attach(node);
    if (kind == Node::Kind::kList || kind == Node::Kind::kMap) open_.push_back(&node);
    return node;
  }
  void attach(const Node& node) {
    (open_.empty() ? documents_.roots : open_.back()->children).push_back(&node);
  }
  void close() { open_.pop_back(); }
  // The key whose value comes next, if one does.
  const Node* open_key() const {
    const bool has_key =
        !open_.empty() && open_.back()->kind == Node::Kind::kMap && open_.back()->children.size() % 2 == 1;
    return has_key ? open_.back()->children.back() : nullptr;
  }
  bool expects_key() const {
    return !open_.empty() && open_.back()->kind == Node::Kind::kMap && open_key() == nullptr;
  }

 private:
  Documents& documents_;
  std::vector<Node*> open_;
};

// Events, unlike yaml-cpp's nodes, tell where a value stands in the text. That shows what the parser dropped.
class YamlReader : public YAML::EventHandler {
 public:
  YamlReader(std::string_view text, Documents& into) : text_(text), tree_(into) {}

  int last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser would give empty documents for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      reject("line {}: not valid YAML; remove the stray character", mark.line + 1);
  }
  void OnDocumentEnd() override { anchors_.clear(); }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (anchor != YAML::NullAnchor)
      reject("line {}: & begins an anchor in YAML; put the value in quotes", mark.line + 1);
    // For a blank, the mark is that of whatever follows.
    const std::string_view rest = text_from(mark);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n,]}:"));
    const bool is_spelled = word == "~" || word == "null" || word == "Null" || word == "NULL";
    if (tree_.expects_key() && is_spelled) return OnScalar(mark, "?", anchor, std::string(word));
    if (is_spelled && !begins_with_colon(rest.substr(word.size()))) {
      add(Node::Kind::kNull, mark, anchor, std::string(word));
      return;
    }
    if (const Node* key = tree_.open_key();
        key != nullptr && key->kind == Node::Kind::kPlain && !key_has_colon_) {
      reject("line {}: {} has no value; write NAME: VALUE with a space, and put commas and braces in quotes",
             key->line, quote(key->text));
    }
    tree_.add(Node::Kind::kBlank, last_line_);
  }

  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    key_has_colon_ = true;
    tree_.attach(*anchors_.at(anchor));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& as_parsed) override {
    std::string value = as_parsed;
    if (hides_question_marks_) std::replace(value.begin(), value.end(), kQuestionMark, '?');
    if (as_utf8(value) != value)
      reject("line {}: the text is not UTF-8; save the file as UTF-8", mark.line + 1);
    if (tag != "tag:yaml.org,2002:str") refuse_tag(mark, tag);
    const std::string_view rest = text_from(mark);
    key_has_colon_ = !rest.starts_with(value) || begins_with_colon(rest.substr(value.size()));
    add(tag == "?" ? Node::Kind::kPlain : Node::Kind::kQuoted, mark, anchor, value);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    refuse_tag(mark, tag);
    add(Node::Kind::kList, mark, anchor);
  }
  void OnSequenceEnd() override { tree_.close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    if (tag != "?") refuse_tag(mark, tag);
    add(Node::Kind::kMap, mark, anchor);
  }
  void OnMapEnd() override { tree_.close(); }

 private:
  static bool begins_with_colon(std::string_view text) {
    const size_t first = text.find_first_not_of(" \t");
    return first != std::string_view::npos && text[first] == ':';
  }

  std::string_view text_from(const YAML::Mark& mark) const {
    return text_.substr(std::min(static_cast<size_t>(mark.pos), text_.size()));
  }

  // "?" and "!" stand for no tag, but "!" is also the tag of a value that begins with "! ".
  void refuse_tag(const YAML::Mark& mark, const std::string& tag) const {
    if ((tag != "?" && tag != "!") || text_from(mark).starts_with('!'))
      reject("line {}: ! begins a tag in YAML; remove it, or put the value in quotes", mark.line + 1);
  }

  void add(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, std::string text = "") {
    last_line_ = mark.line + 1;
    const Node& node = tree_.add(kind, last_line_, std::move(text));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
  }

  std::string_view text_;
  const bool hides_question_marks_ = text_.find(kQuestionMark) == std::string_view::npos;
  TreeBuilder tree_;
  std::map<YAML::anchor_t, const Node*> anchors_;
  int document_start_ = -1;
  int last_line_ = 1;
  bool key_has_colon_ = false;
};

}  // namespace

// The library checks the text and decodes its strings. It keeps neither lines nor a number's spelling.
void read_json(const std::string& text, Documents& into) {
  parse_json(text);
  TreeBuilder tree(into);
  int line = 1;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    const char first = text[at];
    if (first == '\n') {
      ++line;
    } else if (first == '{' || first == '[') {
      tree.add(first == '{' ? Node::Kind::kMap : Node::Kind::kList, line);
    } else if (first == '}' || first == ']') {
      tree.close();
    } else if (first == '"') {
      while (text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      tree.add(Node::Kind::kQuoted, line, Json::parse(text.substr(at, ++end - at)).get<std::string>());
    } else if (first == '-' || std::isalnum(static_cast<unsigned char>(first)) != 0) {
      end = std::min(text.find_first_of(" \t\r\n,]}", at), text.size());
      first == 'n' ? tree.add(Node::Kind::kNull, line)
                   : tree.add(Node::Kind::kPlain, line, text.substr(at, end - at));
    }
  }
}

void read_yaml(const std::string& text, Documents& into) {
  if (text.size() > kLargestYaml) reject("a YAML file has at most {} MiB; split it", kLargestYaml >> 20);
  check_yaml_spacing(text);
  // yaml-cpp lets a quote that is never closed swallow the rest of the file, but not the end of a document.
  const std::string ended = text + (text.ends_with('\n') ? "...\n" : "\n...\n");
  std::istringstream stream(with_question_marks_hidden(ended));
  YamlReader reader(ended, into);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(reader)) continue;
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
      reject("line {}: a quote that opens here or soon after is never closed", reader.last_line());
    const bool is_past_end = static_cast<size_t>(error.mark.pos) >= text.size();
    if (!is_past_end && text.compare(static_cast<size_t>(error.mark.pos), 3, "```") == 0)
      reject("line {}: ``` is Markdown's fence around code; remove the line", error.mark.line + 1);
    reject("line {}: not valid YAML: {}; check the indentation, and put a value like * in quotes",
           is_past_end ? reader.last_line() : error.mark.line + 1, error.msg);
  }
}

const Node& read_one_yaml(const std::string& text, Documents& into) {
  read_yaml(text, into);
  std::erase_if(into.roots, [](const Node* root) { return root->is_null(); });
  if (into.roots.size() > 1)
    reject("line {}: a second YAML document begins here; remove the --- before it", into.roots[1]->line);
  return into.roots.empty() ? into.nodes.emplace_back(Node{Node::Kind::kBlank, 1}) : *into.roots[0];
}

std::vector<std::pair<const Node&, const Node&>> Node::members() const {
  std::vector<std::pair<const Node&, const Node&>> pairs;
  for (size_t i = 0; kind == Kind::kMap && i < children.size(); i += 2)
    pairs.emplace_back(*children[i], *children[i + 1]);
  return pairs;
}

}  // namespace offergate::document
