#include "offergate/placement/rules.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "field_text.h"
#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate {
namespace {

using Operator = Constraint::Operator;

bool equals(const Value& value, const std::string& wanted) {
  if (value.kind != Value::Kind::kScalar) return constraint_text(value) == wanted;
  const auto number = to_number(wanted);
  return number && std::abs(*number - from_milli(value.scalar)) < 0.0005;
}

bool passes_spark_clause(const Value& value, const std::vector<std::string>& listed) {
  if (listed.empty()) return true;
  if (value.kind == Value::Kind::kSet) {
    return std::all_of(listed.begin(), listed.end(),
                       [&](const std::string& item) { return contains(value.items, item); });
  }
  return std::any_of(listed.begin(), listed.end(), [&](const std::string& item) {
    if (value.kind == Value::Kind::kScalar)
      return from_milli(value.scalar) >= to_number(item).value_or(HUGE_VAL);
    if (value.kind == Value::Kind::kRanges) return value.ranges.contains(to_integer(item).value_or(-1));
    return value.text() == item;
  });
}

void check_field(const std::string& field) {
  const std::vector<std::string> special{"@hostname", "@region", "@zone"};
  if (field.empty()) reject("the field is empty; name an attribute, @hostname, @region or @zone");
  if (field.starts_with('@') && !contains(special, field))
    reject("unknown field {}; {}", quote(field), suggest(field, special));
}

std::shared_ptr<const re2::RE2> compile_pattern(const std::string& text) {
  re2::RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(int64_t{256} << 10);
  auto pattern = std::make_shared<const re2::RE2>(text, options);
  if (!pattern->ok()) reject("{} is not an RE2 pattern: {}", quote(text), quote(pattern->error()));
  return pattern;
}

const std::vector<std::string>& operator_names() {
  static const std::vector<std::string> names{"IS",     "LIKE",    "UNLIKE",  "CLUSTER",
                                              "UNIQUE", "MAX_PER", "GROUP_BY"};
  return names;
}

Constraint compile_marathon(const std::vector<std::string>& words) {
  if (words.size() < 2 || words.size() > 3)
    reject("write a constraint as [field, operator] or [field, operator, value]");
  check_field(words[0]);
  const std::vector<std::string>& names = operator_names();
  const std::vector<Operator> operators{Operator::kIs,      Operator::kLike,   Operator::kUnlike,
                                        Operator::kCluster, Operator::kUnique, Operator::kMaxPer,
                                        Operator::kGroupBy};
  const auto name = std::find(names.begin(), names.end(), words[1]);
  if (name == names.end()) reject("unknown operator {}; {}", quote(words[1]), suggest(words[1], names));

  Constraint constraint{.field = words[0],
                        .op = operators[static_cast<size_t>(name - names.begin())],
                        .values = {words.begin() + 2, words.end()},
                        .text = join(words, " ")};
  const bool has_value = words.size() == 3 && !words[2].empty();
  const bool value_is_optional = constraint.op == Operator::kCluster || constraint.op == Operator::kGroupBy;
  if (constraint.op == Operator::kUnique) {
    if (has_value) reject("UNIQUE takes no value; use MAX_PER for a limit");
    constraint.limit = 1;
  } else if (!has_value) {
    if (!value_is_optional) reject("{} needs a value as its third element", *name);
  } else if (constraint.op == Operator::kCluster) {
    constraint.op = Operator::kIs;
  } else if (constraint.counts_peers()) {
    const int64_t limit = to_integer(words[2]).value_or(0);
    if (limit < 1 || limit > 1'000'000)
      reject("{} needs a whole number from 1 to 1000000, not {}", *name, quote(words[2]));
    constraint.limit = static_cast<int>(limit);
  } else if (constraint.op != Operator::kIs) {
    constraint.pattern = compile_pattern(words[2]);
  }
  return constraint;
}

// Each of these would pass for Spark's form, and then match no agent.
void refuse_other_notations(const std::string& clause, const std::vector<std::string>& parts) {
  if (parts.size() > 1 && !parts[1].empty() && contains(operator_names(), split(parts[1], ',').front())) {
    reject(R"({} is Marathon's form as text; write each constraint as a list, like [["hostname", "UNIQUE"]])",
           quote(clause));
  }
  if (clause.starts_with('['))
    reject(R"({} is a list inside quotes; remove them, like "constraints": [["hostname", "UNIQUE"]])",
           quote(clause));
  if (parts[0].find_first_of("= ,\"") != std::string::npos)
    reject(R"({} names no attribute; write it like "gpu_model:T4" or [["gpu_model", "IS", "T4"]])",
           quote(clause));
}

Constraint compile_spark(const std::string& clause) {
  const std::vector<std::string> parts = split(clause, ':');
  refuse_other_notations(clause, parts);
  if (parts.size() > 2) reject("{} is not name:value1,value2; separate clauses with ';'", quote(clause));
  check_field(parts[0]);
  Constraint constraint{.field = parts[0], .op = Operator::kAnyOf, .text = clause};
  if (parts.size() == 2) constraint.values = split(parts[1], ',');
  if (contains(constraint.values, ""))
    reject("{} lists an empty value; remove the spare comma", quote(clause));
  return constraint;
}

}  // namespace

bool Constraint::admits(const AgentInfo& agent) const {
  // Thousands of pools may each be pinned to a host, so that case copies nothing.
  if (op == Operator::kIs && AgentInfo::is_hostname(field)) return agent.hostname == values[0];
  std::optional<Value> value = agent.field(field);
  if (!value) return op == Operator::kUnlike;
  if (pattern)
    return re2::RE2::FullMatch(constraint_text(std::move(*value)), *pattern) == (op == Operator::kLike);
  return op == Operator::kIs ? equals(*value, values[0]) : passes_spark_clause(*value, values);
}

int64_t Constraint::most_steps(const AgentInfo& agent) const {
  constexpr int64_t kStepsPerValue = 4;
  if (!pattern) return kStepsPerValue * (1 + std::ssize(values));
  return pattern->ProgramSize() * (1 + std::ssize(field_text(agent, field).value_or("")));
}

int64_t Rules::pattern_size() const {
  int64_t size = 0;
  for (const Constraint& filter : filters) size += filter.pattern ? filter.pattern->ProgramSize() : 0;
  return size;
}

const Constraint* Rules::failed_filter(const AgentInfo& agent) const {
  for (const Constraint& filter : filters) {
    if (!filter.admits(agent)) return &filter;
  }
  return nullptr;
}

Rules compile_rules(std::string_view strategy, const std::vector<std::vector<std::string>>& marathon,
                    std::string_view spark, bool gang) {
  Rules rules{.gang = gang};
  if (strategy == "pack") {
    rules.strategy = Strategy::kPack;
  } else if (strategy == "spread") {
    rules.strategy = Strategy::kSpread;
  } else if (strategy != "gpu-aware") {
    reject("placement.strategy: unknown strategy {}; {}", quote(strategy),
           suggest(strategy, {"gpu-aware", "pack", "spread"}));
  }
  const auto add = [&](Constraint constraint) {
    rules.names_region = rules.names_region || constraint.field == "@region";
    if (!constraint.counts_peers()) {
      rules.filter_key += fmt::format("{}/{}/{}/{}", static_cast<int>(constraint.op), constraint.field.size(),
                                      constraint.text.size(), constraint.text);
    }
    (constraint.counts_peers() ? rules.counters : rules.filters).push_back(std::move(constraint));
  };
  for (size_t i = 0; i < marathon.size(); ++i) {
    add(within(fmt::format("placement.constraints[{}]", i), [&] { return compile_marathon(marathon[i]); }));
  }
  for (const std::string& clause : split(spark, ';')) {
    if (!clause.empty()) add(within("placement.constraints", [&] { return compile_spark(clause); }));
  }
  return rules;
}

}  // namespace offergate
