#pragma once

#include "offergate/codec/fields.h"
#include "offergate/spec/pool_spec.h"

namespace offergate {

// Refuses with every faulty field. A missing id stays empty. What only replies carry, such as `status`,
// is ignored, so that a pool can be read, edited and sent back. So is `owner`, which is no part of a spec.
PoolSpec read_pool(const Field& pool);

enum class Secrets {
  kStored,   // Everything.
  kForReply  // Without the values of flink.file_conf, which not even their owner is shown.
};

// With Secrets::kStored, read_pool gives back an equal spec.
Json pool_to_json(const PoolSpec& spec, Secrets secrets);

// No reply shows the values of flink.file_conf, so in a spec that is sent back the mask means "as stored".
void unmask_file_conf(Json& spec, const Json& stored);

}  // namespace offergate
