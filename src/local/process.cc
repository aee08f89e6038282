#include "process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "offergate/base/text.h"

namespace offergate::local {
namespace {

struct Process {
  pid_t id, parent, session;
};

std::vector<Process> list_processes() {
  std::vector<Process> processes;
  for (const auto& folder : std::filesystem::directory_iterator("/proc")) {
    const auto id = to_integer(folder.path().filename().native());
    if (!id) continue;
    const Descriptor file(open((folder.path() / "stat").c_str(), O_RDONLY | O_CLOEXEC));
    const std::string stat = read_to_end(file.get());
    // "pid (name) state parent group session ...", where the name can hold anything.
    const std::vector<std::string> cells = split(stat.substr(stat.rfind(')') + 1, 64), ' ');
    if (cells.size() < 5) continue;
    const size_t state = cells[0].empty() ? 1 : 0;
    const auto number = [&](size_t i) {
      return static_cast<pid_t>(to_integer(cells[state + i]).value_or(0));
    };
    processes.push_back({static_cast<pid_t>(*id), number(1), number(3)});
  }
  return processes;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

int checked(int result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

Descriptor open_file(const std::filesystem::path& path, int flags) {
  const std::string what = "cannot open " + path.string();
  return Descriptor(checked(open(path.c_str(), flags | O_CLOEXEC, 0644), what));
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t size = 0; (size = read(descriptor, block.data(), block.size())) > 0;)
    text.append(block.data(), static_cast<size_t>(size));
  return text;
}

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = static_cast<int>(write(descriptor, bytes.data(), bytes.size()));
    bytes.remove_prefix(static_cast<size_t>(checked(written, "cannot write")));
  }
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const std::string& program, const std::vector<std::string>& argv, Streams streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : {streams.input, streams.output, streams.errors}) {
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, target);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program.c_str(), &actions, &attributes, pointers_to(argv).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + program);
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

std::string describe_exit(int status) {
  return WIFSIGNALED(status) ? fmt::format("terminated with signal {}", strsignal(WTERMSIG(status)))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

bool has_user(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16'384> strings{};
  getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr;
}

void signal_descendants(int signal) {
  std::vector<Process> others = list_processes();
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    const pid_t parent = parents.back();
    parents.pop_back();
    std::erase_if(others, [&](const Process& process) {
      if (process.parent != parent) return false;
      kill(process.id, signal);
      parents.push_back(process.id);
      return true;
    });
  }
}

void signal_session(pid_t session, int signal) {
  for (const Process& process : list_processes()) {
    if (process.session == session) kill(process.id, signal);
  }
}

}  // namespace offergate::local
