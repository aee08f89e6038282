#pragma once

#include "exchange.h"
#include "routes.h"

namespace offergate::http {

// Runs `answer_here` on the gateway that leads, and for what every gateway answers itself. A standby gets the
// leader's answer instead, and waits a little for there to be one. A read that may be out of date says so
// in its headers.
net::Response answer_or_forward(const Exchange& exchange, Handler* handler,
                                const std::function<net::Response()>& answer_here);

}  // namespace offergate::http
