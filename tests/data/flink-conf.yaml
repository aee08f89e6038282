# All 29 options of flink-mesos 1.13, and a few of Flink's own.
mesos.master: zk://zk-1.example:2181,zk-2.example:2181/mesos
mesos.failover-timeout: 86400
mesos.constraints.hard.hostattribute: gpu_model:T4,rack:r1
mesos.resourcemanager.framework.name: Team A: streaming
mesos.resourcemanager.framework.role: *
mesos.resourcemanager.framework.principal: flink
mesos.resourcemanager.framework.secret: open-sesame
mesos.resourcemanager.framework.user: flink
mesos.resourcemanager.unused-offer-expiration: 120000
mesos.resourcemanager.declined-offer-refuse-duration: 5000
mesos.resourcemanager.artifactserver.port: 0
mesos.resourcemanager.artifactserver.ssl.enabled: true
mesos.resourcemanager.network.resource.name: bandwidth
mesos.resourcemanager.tasks.cpus: 1.5
mesos.resourcemanager.tasks.gpus: 2   # for each TaskManager
mesos.resourcemanager.tasks.disk: 2048
mesos.resourcemanager.tasks.network.bandwidth: 100
mesos.resourcemanager.tasks.port-assignments: metrics.reporter.prom.port
mesos.resourcemanager.tasks.container.type: mesos
mesos.resourcemanager.tasks.container.image.name: flink:2.2
mesos.resourcemanager.tasks.container.volumes: /data:/data:RO
mesos.resourcemanager.tasks.container.docker.parameters: ulimit=nofile=4096
mesos.resourcemanager.tasks.container.docker.force-pull-image: true
mesos.resourcemanager.tasks.uris: https://files.example/model.tgz
mesos.resourcemanager.tasks.hostname: _TASK_.flink.example
mesos.resourcemanager.tasks.bootstrap-cmd: . /etc/profile && ulimit -n 4096
mesos.resourcemanager.tasks.taskmanager-cmd: $FLINK_HOME/bin/mesos-taskmanager.sh
mesos.resourcemanager.tasks.labels: team:a,tier:gold
mesos.resourcemanager.tasks.user: analyst

jobmanager.rpc.address: jm.example
taskmanager.memory.process.size: 4096m
taskmanager.numberOfTaskSlots: 2
state.backend: rocksdb
