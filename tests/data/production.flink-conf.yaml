# Flink 1.13's stock file, as a team would have grown it for flink-mesos.
jobmanager.rpc.address: localhost
jobmanager.rpc.port: 6123
jobmanager.bind-host: localhost
jobmanager.heap.size: 1600m
jobmanager.execution.failover-strategy: region
taskmanager.bind-host: localhost
taskmanager.host: localhost
taskmanager.numberOfTaskSlots: 2
parallelism.default: 1
rest.address: localhost

mesos.master: zk://zk-1.example:2181,zk-2.example:2181/mesos
mesos.resourcemanager.framework.name: streams
mesos.resourcemanager.tasks.cpus: 1.5
mesos.resourcemanager.tasks.labels: team:blue

taskmanager.heap.size: 1280m
taskmanager.memory.size: 64m
taskmanager.network.memory.min: 96m
taskmanager.network.memory.max: 96m
taskmanager.memory.preallocate: false

env.java.opts: "-Dteam=blue -XX:+PrintGCDateStamps -XX:+UseGCLogFileRotation -XX:+CMSClassUnloadingEnabled -Xloggc:${FLINK_LOG_PREFIX}.gc.log"
containerized.taskmanager.env.TZ: UTC

state.backend: filesystem
state.checkpoints.dir: file:///tmp/checkpoints
restart-strategy: fixed-delay
akka.framesize: 20971520b
metrics.reporter.slf4j.class: org.apache.flink.metrics.slf4j.Slf4jReporter
metrics.reporter.slf4j.interval: 3600 SECONDS
