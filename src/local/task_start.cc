#include "task_start.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "fetcher.h"
#include "offergate/base/error.h"

namespace offergate::local {
namespace {

void redirect(int stream, const char* path, int flags) {
  checked(dup2(open_file(path, flags).get(), stream), "cannot redirect a stream");
}

void become_user(const std::string& name, std::initializer_list<const char*> paths_to_own) {
  if (name.empty()) return;
  const passwd* user = getpwnam(name.c_str());
  if (user == nullptr) reject("this machine has no user {}; create it or name another", quote(name));
  const uid_t uid = user->pw_uid;
  const gid_t gid = user->pw_gid;
  if (uid == geteuid()) return;
  if (geteuid() != 0) reject("only root can run a task as {}; leave the user out", quote(name));
  for (const char* path : paths_to_own) checked(chown(path, uid, gid), "cannot hand the sandbox to its user");
  const bool switched = initgroups(name.c_str(), gid) == 0 && setgid(gid) == 0 && setuid(uid) == 0;
  checked(switched ? 0 : -1, "cannot switch to the task's user");
}

template <typename Step>
void fetching(const Job& job, const Step& step) {
  try {
    for (size_t i = 0; i < job.downloads.size(); ++i) step(i);
  } catch (const std::exception& error) {
    reject("Failed to fetch all URIs for container '{}': {}", job.task_id, error.what());
  }
}

std::vector<std::string> environment_of(const Job& job) {
  TextMap variables = job.environment;
  for (const char* name : {"PATH", "JAVA_HOME"}) {
    if (const char* value = std::getenv(name)) variables.emplace(name, value);
  }
  variables["MESOS_SANDBOX"] = job.sandbox;
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
  return entries;
}

// execvp says "permission denied" also when all it met was a folder on the PATH that it may not search.
bool is_absent_from_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  const std::vector<std::string> folders = split(path == nullptr ? "" : path, ':');
  return program.find('/') == std::string::npos &&
         std::none_of(folders.begin(), folders.end(), [&](const std::filesystem::path& folder) {
           return access((folder / program).c_str(), F_OK) == 0;
         });
}

void enter_sandbox(const Job& job, const char* output) {
  // Its own group, so that a script's `kill 0` spares the supervisor.
  setpgid(0, 0);
  std::filesystem::current_path(job.sandbox);
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_APPEND);
  redirect(STDERR_FILENO, "stderr", O_WRONLY | O_CREAT | O_APPEND);
}

[[noreturn]] void execute(const Job& job, const std::string& program, const std::vector<std::string>& argv) {
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  const std::vector<std::string> environment = environment_of(job);
  std::vector<char*> variables = pointers_to(environment);
  // execvp searches the PATH of `environ`, which must be the task's.
  char** const inherited = std::exchange(environ, variables.data());
  execvp(program.c_str(), pointers_to(argv).data());
  const int error = errno;
  const bool absent = error == ENOENT || (error == EACCES && is_absent_from_path(program));
  environ = inherited;
  if (absent) reject("the program {} was not found; install it, or give its full path", quote(program));
  reject("cannot run {}: {}", quote(program), std::generic_category().message(error));
}

}  // namespace

void become_check(const Job& job) {
  become_user(job.user, {});
  enter_sandbox(job, "stderr");
  execute(job, job.check.program, job.check.argv);
}

void become_task(const Job& job) {
  enter_sandbox(job, "stdout");

  // The cache belongs to the master's user. All else is read and written with the task's own rights.
  std::signal(SIGPIPE, SIG_IGN);
  std::vector<Descriptor> cached;
  fetching(job, [&](size_t i) { cached.push_back(open_cached(job.downloads[i], job.cache)); });
  become_user(job.user, {".", "stdout", "stderr"});
  // A change of user would clear this.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fetching(job, [&](size_t i) { fetch(job.downloads[i], cached[i]); });
  execute(job, job.program, job.argv);
}

}  // namespace offergate::local
