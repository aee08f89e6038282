# Every setting of offergate, with its default. Remove the # before one to change it.
#
# A variable overrides this file, and a flag overrides both: offers.gang_hold is also
# OFFERGATE_OFFERS_GANG_HOLD and --offers-gang-hold. There, write a list as a,b and a map as a=1,b=2.
# A relative path starts from this file's folder. Durations look like 250ms, 30s, 5m, 2h or 7d.
# `offergate check --config FILE` names the line of each fault.

# "local" is the built-in master, which runs workers on this machine. For Mesos, give
# HOST:PORT,HOST:PORT, a URL, zk://[user:password@]HOST:PORT,.../mesos, or file:///path to a file with one of those.
master: local

# The API and the dashboard. Beyond loopback it needs token_file or proxy.authenticates.
listen: 127.0.0.1:8470

# The database, and the built-in master's sandboxes. The default is offergate-data in the working folder.
# data_dir: /var/lib/offergate

# A PostgreSQL database in place of the one in data_dir. Gateways that share it stand by for each other; see
# docs/standby.md. Keep the password in ~/.pgpass, or in the file that PGPASSFILE names.
# database: postgresql://offergate@db.example.org/offergate

# Where the other gateways on that database reach this one. The default is the listen address.
# peer_url: http://gateway-1.example.org:8470

# How long those wait for a leader that has fallen silent.
leader_lease: 3s

# One role or a list. The first is a pool's default.
role: ["*"]

# Declared agents for the built-in master, in place of this machine.
# agents: agents.json

# Lines of NAME SCOPE TOKEN, where the scope is read, team or write. SIGHUP reloads it.
# token_file: /etc/offergate/tokens

# The most GPUs that the pools of a token's name may hold together. Further workers wait.
# gpu_caps:
#   research: 16

# Teams that share the GPUs; see docs/teams.md. Only this file can set them, and SIGHUP reloads them.
# teams: {fraud: {guaranteed_gpus: 4, max_gpus: 8, weight: 1, max_priority: 100}, ads: {max_cpus: 200, max_memory: 1t}}

# Where agents reach the gateway to fetch files, a worker's env and Flink keys among them, and the link that Mesos shows.
# The default is the listen address,
# and for 0.0.0.0 the address from which Mesos is reached.
# advertise_url: https://gateway.example.org/offergate

# Host names under which clients reach the gateway, besides loopback and those in listen and advertise_url.
# With tokens and an empty list, any name is accepted through a proxy or beyond loopback.
allowed_hosts: []

# Serves the dashboard from a folder in place of the compiled-in copy, to work on it.
# web_dir: ../web

mesos:
  name: offergate
  # The Unix user of workers, which every agent must have. The default is the gateway's own, and the packaged
  # service's is seldom on an agent. Neither it nor the principal can change later.
  # user: flink
  # principal: offergate
  # secret_file: /etc/offergate/mesos.secret
  # HTTPS for masters given without a scheme. The certificate is always verified.
  tls: false
  # ca_file: /etc/offergate/mesos-ca.pem
  # For a master behind a token, as on DC/OS, in place of secret_file: one line with the whole value of the
  # Authorization header, like "token=TOKEN" or "Bearer TOKEN". It is read for every call, so it can be renewed.
  # authorization_file: /etc/offergate/mesos.authorization
  # A client certificate and its key, for masters and agents that ask for one.
  # certificate: /etc/offergate/mesos-client.pem
  # key: /etc/offergate/mesos-client.key
  # Logs are read from the agents. By default they get HTTPS if the master does, and the master's credentials
  # if they ask for any.
  # agent_tls: true
  # agent_principal: log-reader
  # agent_secret_file: /etc/offergate/agents.secret
  # How long Mesos keeps the workers of an absent gateway.
  failover_timeout: 7d
  # Receives offers from other regions. A pool lands there only with an @region constraint.
  region_aware: false
  # Takes a running framework over with an empty database. Its tasks become orphans.
  # framework_id: 0b4c43b5-0000
  # How many heartbeats may go missing, and how long a call may go unanswered, before subscribing again.
  missed_heartbeats: 5
  call_timeout: 30s

flink:
  # Where Flink and Java are on the agents; a pool can name its own. The defaults are /opt/flink
  # (with the built-in master, FLINK_HOME first) and the java on the agent's PATH.
  # home: /opt/flink
  # java_home: /usr/lib/jvm/java-17-openjdk-amd64

artifacts:
  # A Flink distribution on this machine. Agents fetch its lib and plugins, and need no install.
  # flink: /opt/flink
  # The driver that an application's JobManager gets. The default is the one that came with the program.
  # driver: /usr/share/offergate/offergate-flink.jar
  # Further files, by their place in the sandbox. A pool lists the ones it wants in "files".
  # Jars under lib/ join the TaskManager's class path. Archives are unpacked.
  # files:
  #   lib/job.jar: /srv/jobs/job.jar

tls:
  # Serves HTTPS directly, with TLS 1.2 or later.
  # certificate: /etc/offergate/certificate.pem
  # key: /etc/offergate/key.pem

proxy:
  # The IP addresses whose X-Forwarded-For, -Host and -User headers count.
  trusted: []
  # The proxy admits only known users, so no token is needed. Needs proxy.trusted and allowed_hosts.
  authenticates: false
  # The header in which that proxy lists a user's groups, with commas. A group that is a team gives the team
  # scope, one of operator_groups gives the write scope, and any other user may only read.
  # team_header: X-Forwarded-Groups
  operator_groups: []

offers:
  # How long a candidate offer is kept, and how long a gang may gather offers.
  hold: 5s
  gang_hold: 30s
  # On a dedicated cluster, keeps offers with no work waiting, for instant launches.
  idle_hold: 0s

placement:
  # How long a costly placement waits when a better agent is free but not offered.
  patience: 5s
  # After this, room is reserved for a worker that smaller work keeps passing.
  starvation_after: 5m
  # The longest that an application's room is kept while it starts again.
  upgrade_hold: 15m
  # Of the CPUs, memory, disk and ports that an agent has for each GPU, the part that a team's guarantee covers.
  guaranteed_share: 0.75
  gpu_model_attribute: gpu_model
  # Whether work without GPUs may go on GPU agents as a last resort.
  cpu_work_on_gpu_agents: true

preemption:
  # A preemptible worker gets its kill_grace, but at most this.
  max_grace: 2m
  # How long freed room is kept for the work that claimed it, once the victims should have ended.
  offer_wait: 20s
  # When that room does not come, the pool pauses, for twice as long each time. After so many tries it gives up.
  backoff: 1m
  tries: 3

usage:
  # How long the time of an ended worker stays in /v1/usage.
  keep: 400d

containers:
  # A reservation is raised to min and rounded up to a multiple of step, which defaults to min.
  # A spec above max is refused.
  memory:
    min: 1m
    # step: 256m
    # max: 256g
  cpus:
    min: 0.001
    # step: 0.5
    # max: 64
  # When false, /v1/container-sizes ignores CPUs in a look-up.
  match_cpus: true

allow:
  # What a pool may name: users besides mesos.user, host folders to mount, and options of `docker run`.
  users: []
  host_paths: []
  docker_parameters: []
  # Teams that run as one Unix user can read each other's sandboxes and state. Without this, each needs its own `users`.
  shared_users: false
  # For agents that cannot reach the gateway: sends env, Flink keys and URLs' credentials through Mesos, which shows them.
  variables_in_tasks: false
  # With tokens or a proxy that signs users in, an application's Flink ports take only its owner and its own processes.
  # This leaves them open to whoever can reach them.
  open_flink_ports: false

workers:
  # The pause after a pool's failure doubles from the first to the second.
  backoff_initial: 1s
  backoff_max: 5m
  # A worker that was ready for this long resets the back-off.
  stable_after: 1m
  # How long new workers must be ready before a rollout goes on.
  rollout_settle: 10s
  # How long a launch may stay in staging, as while an image is pulled.
  launch_timeout: 30m
  # A pool avoids an agent on which this many of its workers failed, for that long.
  avoid_after_failures: 3
  avoid_for: 10m
  # How long before a maintenance window its agent is emptied.
  maintenance_lead: 15m
  reconcile_interval: 5m

limits:
  pools: 50000
  workers: 200000
  # Roughly the memory that the specs of all pools may take.
  specs: 128m
  body: 4m

log:
  # debug, info, warn or error; text or json.
  level: info
  format: text
