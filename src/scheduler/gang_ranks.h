#pragma once

#include "pool.h"

namespace offergate {

// Ranks for so many more workers of a gang, in rising order. A replacement gets that of the worker that left.
std::vector<int> free_ranks(const Pool& gang, size_t count);

// OFFERGATE_SIZE and OFFERGATE_PEERS, once all the gang's workers have their agents and ports.
TextMap gang_variables(const Pool& gang);

}  // namespace offergate
