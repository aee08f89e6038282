#include <csignal>

#include "offergate/base/error.h"
#include "offergate/client/commands.h"
#include "terminal.h"

namespace offergate::client {

int run(Command command, const Arguments& arguments) {
  // A closed socket or pipe comes back as an error instead.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return command(arguments);
  } catch (const Refusal& refusal) {
    for (const std::string& message : refusal.messages()) note("offergate: " + message);
    return refusal.kind() == Refusal::Kind::kInvalid ? kBadInput : kFailed;
  } catch (const std::exception& error) {
    note(std::string("offergate: ") + error.what());
    return kFailed;
  }
}

std::string bash_completion() {
  return
#include "completion.sh.inc"
      ;
}

}  // namespace offergate::client
