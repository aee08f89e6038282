#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "offergate/base/text.h"
#include "offergate/base/units.h"
#include "offergate/net/recordio.h"
#include "process.h"

// What the master and a task's supervisor say to each other.
namespace offergate::local {

struct Download {
  std::string uri;
  std::string output_file;
  bool executable = false;
  bool extract = true;
  bool cache = false;
};

// A health check, with Mesos's defaults.
struct Check {
  enum class Kind : char { kNone = '-', kCommand = 'C', kHttp = 'H', kTcp = 'T' };

  Kind kind = Kind::kNone;
  std::string program;
  std::vector<std::string> argv;
  int port = 0;
  std::string path;
  Duration delay = 15s;
  Duration interval = 10s;
  Duration timeout = 20s;
  Duration grace = 10s;
  int64_t failures = 3;
};

struct Job {
  std::string framework_id;
  std::string task_id;
  std::string program;
  std::vector<std::string> argv;
  TextMap environment;
  std::string user;  // Empty for the master's own.
  std::vector<Download> downloads;
  std::string sandbox;  // The runner fills in these two.
  std::string cache;
  Check check;
};

std::string encode_job(const Job& job);
Job decode_job(std::string_view bytes);

struct Report {
  enum class Kind : char {
    kStarted = 'S',
    kFinished = 'F',
    kFailed = 'X',
    kNotLaunched = 'N',
    kNoSuchUser = 'U',  // The message is its name.

    kHealthy = '+',
    kUnhealthy = '-',
    kTooOftenUnhealthy = '!'  // The master is to kill it.
  };
  Kind kind = Kind::kStarted;
  std::string message;

  bool is_last() const {
    return kind == Kind::kFinished || kind == Kind::kFailed || kind == Kind::kNotLaunched ||
           kind == Kind::kNoSuchUser;
  }
};

// Records over a socket. The master sends a job, then a grace period in milliseconds for each request to
// stop; the supervisor sends reports, each as its kind and its message.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }
  // A peer that is gone shows in receive().
  void send(std::string_view record);
  // Waits for one read. False once the peer is gone.
  bool receive(const std::function<void(std::string_view)>& on_record);

 private:
  Descriptor socket_;
  net::RecordDecoder decoder_;
};

// Runs tasks for the master, which names each by a key. Neither call blocks or calls back.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual void start(uint64_t key, Job job) = 0;
  virtual void stop(uint64_t key, Duration grace) = 0;
};

}  // namespace offergate::local
