#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Descriptors and processes. A failed system call throws std::system_error.
namespace offergate::local {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// Passes on a system call's result, or throws "`what`: the cause" when it is negative.
int checked(int result, const std::string& what);

Descriptor open_file(const std::filesystem::path& path, int flags);
// The reading end, then the writing end.
std::pair<Descriptor, Descriptor> make_pipe();
std::string read_to_end(int descriptor);
void write_all(int descriptor, std::string_view bytes);

// The null-terminated array that exec takes.
std::vector<char*> pointers_to(const std::vector<std::string>& texts);

struct Streams {
  int input = -1;  // -1 for /dev/null.
  int output = -1;
  int errors = -1;
};
// Starts `program` in a session of its own, with default signal handling and no other descriptor.
pid_t spawn(const std::string& program, const std::vector<std::string>& argv, Streams streams);
// The wait status.
int wait_for(pid_t child);
// "exited with status 3" or "terminated with signal Killed".
std::string describe_exit(int status);

bool has_user(const std::string& name);

void signal_descendants(int signal);
void signal_session(pid_t session, int signal);

}  // namespace offergate::local
