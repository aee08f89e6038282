# An example job that counts, and goes on from its state after a restart or a change.
kind: application
id: counter
# Every JobManager has this jar in its sandbox, and the example is part of it.
jar: lib/offergate-flink.jar
class: org.offergate.example.Counter
state_dir: /tmp/counter
stable_after: 10s
jobmanager: {cpus: 0.5, memory: 1g}
taskmanager: {cpus: 0.5, memory: 1g}
