#pragma once

#include <optional>

#include "calls.h"
#include "offergate/base/error.h"
#include "offergate/codec/fields.h"

// Reads JSON as protobuf does: an unknown member is ignored, and a null one is absent.
namespace offergate::local {

std::optional<Field> member(const Field& object, const char* key);
Field required(const Field& object, const char* key);
void each(const Field& object, const char* key, const std::function<void(const Field&)>& read);

std::string text_of(const Field& field);
// These give the default when the member is absent.
std::string text_at(const Field& object, const char* key);
bool flag_at(const Field& object, const char* key, bool otherwise);
std::string id_at(const Field& object, const char* key);

// From {"value": ...} and {"nanoseconds": ...}.
std::string id_of(const Field& id);
int64_t nanoseconds_of(const Field& time);
// From a member `kill_policy`.
std::optional<Duration> kill_grace_of(const Field& owner);

TaskInfo read_task(const Field& task);

}  // namespace offergate::local
