#include <unistd.h>

#include <cstdio>
#include <string_view>

#include "offergate/local/master.h"

// `supervise`, or `master DATA_DIR` for a master that a test can kill: it prints its port and waits.
int main(int argc, char** argv) {
  if (argc != 3 || std::string_view(argv[1]) != "master") return offergate::local::supervise();
  const offergate::local::Master master({.data_dir = argv[2]});
  std::printf("%d", master.endpoint().port);
  std::fclose(stdout);
  pause();
}
