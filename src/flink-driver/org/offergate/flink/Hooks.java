package org.offergate.flink;

import static org.offergate.flink.Proxies.intercept;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.CheckpointRecoveryFactory;
import org.apache.flink.runtime.checkpoint.CheckpointsCleaner;
import org.apache.flink.runtime.checkpoint.CompletedCheckpoint;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStore;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.deployment.TaskDeploymentDescriptor;
import org.apache.flink.runtime.highavailability.HighAvailabilityServices;
import org.apache.flink.runtime.messages.Acknowledge;
import org.apache.flink.runtime.rpc.RpcService;
import org.apache.flink.runtime.state.SharedStateRegistry;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.runtime.taskexecutor.TaskExecutorGateway;
import org.offergate.flink.state.Refusal;
import org.offergate.flink.state.StateFolder;

/** Stands between a JobMaster and the two things through which it changes state: its store and its tasks. */
final class Hooks {
  private final Supervisor supervisor;

  Hooks(Supervisor supervisor) {
    this.supervisor = supervisor;
  }

  HighAvailabilityServices around(HighAvailabilityServices services) {
    return intercept(HighAvailabilityServices.class, services, "getCheckpointRecoveryFactory",
        (arguments, original) -> around((CheckpointRecoveryFactory) original.call()));
  }

  RpcService around(RpcService rpc) {
    return intercept(RpcService.class, rpc, "connect", (arguments, original) -> {
      CompletableFuture<?> connection = (CompletableFuture<?>) original.call();
      return arguments[arguments.length - 1] == TaskExecutorGateway.class ? connection.thenApply(
                 gateway -> new Connection().around((TaskExecutorGateway) gateway))
                                                                          : connection;
    });
  }

  private CheckpointRecoveryFactory around(CheckpointRecoveryFactory factory) {
    return intercept(CheckpointRecoveryFactory.class, factory, "createRecoveredCompletedCheckpointStore",
        (arguments, original)
            -> around((CompletedCheckpointStore) original.call(), supervisor.job((JobID) arguments[0])));
  }

  private CompletedCheckpointStore around(CompletedCheckpointStore store, Job job) throws Exception {
    CompletedCheckpoint recovered = store.getLatestCheckpoint();
    if (recovered != null && !Job.isInMemory(recovered)) {
      supervisor.recovered(job, recovered.getExternalPointer());
    }
    Proxies.Around add = (arguments, original) -> {
      try {
        return job.complete((CompletedCheckpoint) arguments[0], original);
      } catch (Refusal refusal) {
        supervisor.refuse(refusal);
        throw refusal;
      }
    };
    Proxies.Around shutdown = (arguments, original) -> {
      // At no retention that the program can set does Flink delete the checkpoints of a job that runs.
      store.shutdown(supervisor.hasFinished() ? (JobStatus) arguments[0] : JobStatus.RUNNING,
          (CheckpointsCleaner) arguments[1]);
      return null;
    };
    SharedStateRegistry registry = SavepointHandles.around(store.getSharedStateRegistry());
    return intercept(CompletedCheckpointStore.class, store,
        Map.of("addCheckpointAndSubsumeOldestOne", add, "shutdown", shutdown, "getSharedStateRegistry",
            (none, original) -> registry));
  }

  /** Each JobMaster has its own to each TaskManager. */
  private final class Connection {
    /** Null before the first task, when a late notice of a checkpoint has nobody to reach. */
    private volatile Job job;

    TaskExecutorGateway around(TaskExecutorGateway gateway) {
      return intercept(TaskExecutorGateway.class, gateway,
          Map.of("submitTask", this::submit, "triggerCheckpoint", this::trigger, "confirmCheckpoint",
              this::confirm, "abortCheckpoint", this::abort));
    }

    private Object submit(Object[] arguments, Callable<Object> original) throws Exception {
      job = supervisor.job(((TaskDeploymentDescriptor) arguments[0]).getJobId());
      if (job.mayStartTask()) {
        return original.call();
      }
      supervisor.stopped(job);
      return new CompletableFuture<Acknowledge>();
    }

    /** Only here does a stop show whoever ordered it, since Flink adds no savepoint to its store. */
    private Object trigger(Object[] arguments, Callable<Object> original) throws Exception {
      CheckpointOptions options = (CheckpointOptions) arguments[3];
      if (options.getCheckpointType().isSavepoint()
          && ((SavepointType) options.getCheckpointType()).isSynchronous()) {
        job.stopTriggered((Long) arguments[1], pathOf(options));
      }
      return original.call();
    }

    private Object confirm(Object[] arguments, Callable<Object> original) throws Exception {
      return job == null || job.mayCommit((Long) arguments[1])
          ? original.call()
          : CompletableFuture.completedFuture(Acknowledge.get());
    }

    /** An abort also tells the last completed checkpoint, and a task commits that. */
    private Object abort(Object[] arguments, Callable<Object> original) throws Exception {
      if (job != null) {
        job.aborted((Long) arguments[1]);
        arguments[2] = job.mayCommit((Long) arguments[2]) ? arguments[2] : (Object) 0L;
      }
      return original.call();
    }

    private String pathOf(CheckpointOptions options) throws IOException {
      return StateFolder
          .withoutEntropy(
              AbstractFsCheckpointStorageAccess.decodePathFromReference(options.getTargetLocation()))
          .toString();
    }
  }
}
