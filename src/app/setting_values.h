#pragma once

#include <functional>

#include "offergate/app/settings.h"
#include "offergate/base/error.h"
#include "offergate/codec/document.h"
#include "offergate/codec/yaml_spacing.h"

// What the readers of the settings file share.
namespace offergate::app {

// Collects faults, so that one run shows them all.
class Faults {
 public:
  void attempt(const std::string& where, const std::function<void()>& step);
  // `name` is the key's node in `file`, and `key` its whole path.
  void attempt_at(const std::string& file, const document::Node& name, const std::string& key,
                  const std::function<void()>& step);
  void finish();

 private:
  std::vector<std::string> messages_;
};

std::string scalar_of(const document::Node& node);
RawValue raw_value_of(const document::Node& node, Setting::Shape shape, const std::filesystem::path& base);
int whole_number(const std::string& text, int least);

}  // namespace offergate::app
