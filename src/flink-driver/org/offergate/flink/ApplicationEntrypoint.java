package org.offergate.flink;

import java.io.File;
import java.net.URL;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.apache.commons.cli.CommandLine;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.cli.CliFrontendParser;
import org.apache.flink.client.deployment.application.ApplicationClusterEntryPoint;
import org.apache.flink.client.program.DefaultPackagedProgramRetriever;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.client.program.artifact.ArtifactFetchManager;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.container.entrypoint.StandaloneApplicationClusterConfigurationParserFactory;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.runtime.entrypoint.ClusterEntrypointUtils;
import org.apache.flink.runtime.entrypoint.EntrypointClusterConfigurationParserFactory;
import org.apache.flink.runtime.entrypoint.parser.ParserResultFactory;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;

/** A cluster for one application. It takes the arguments of Flink's standalone-job.sh. */
@SuppressWarnings("try") // About the close() that it inherits.
public final class ApplicationEntrypoint extends ApplicationClusterEntryPoint {
  private ApplicationEntrypoint(Configuration conf, PackagedProgram program, DriverFactory drivers) {
    super(conf, program, drivers);
  }

  public static void main(String[] args) {
    Startup.run(ApplicationEntrypoint.class, args, () -> create(args));
  }

  private static ApplicationEntrypoint create(String[] args) throws Exception {
    CommandLine line =
        ClusterEntrypointUtils.parseParametersOrExit(args, new Parser(), ApplicationEntrypoint.class);
    Configuration conf =
        loadConfiguration(new EntrypointClusterConfigurationParserFactory().createResult(line));
    DriverFactory drivers = new DriverFactory(conf, Declaration.Keeper.DRIVER);
    if (line.hasOption("job-id")) {
      JobID id = JobID.fromHexString(line.getOptionValue("job-id"));
      conf.set(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID, id.toHexString());
    }
    if (line.hasOption("fromSavepoint")) {
      SavepointRestoreSettings.toConfiguration(CliFrontendParser.createSavepointRestoreSettings(line), conf);
    }
    FileSystem.initialize(conf, PluginUtils.createPluginManagerFromRootFolder(conf));
    PackagedProgram program = installSecurityContext(conf).runSecured(() -> program(line, conf));
    configure(conf, program);
    return new ApplicationEntrypoint(conf, program, drivers);
  }

  private static PackagedProgram program(CommandLine line, Configuration conf) throws Exception {
    File jobJar = null;
    Collection<File> furtherJars = null;
    if (line.hasOption("jars")) {
      // Flink would copy a plain path into its artifact folder, which need not exist.
      String[] uris =
          Arrays.stream(line.getOptionValues("jars"))
              .map(jar -> jar.contains(":/") ? jar : "local://" + new File(jar).toURI().getRawPath())
              .toArray(String[] ::new);
      ArtifactFetchManager.Result fetched = new ArtifactFetchManager(conf).fetchArtifacts(uris);
      jobJar = fetched.getJobJar();
      furtherJars = fetched.getArtifacts();
    }
    File usrlib = ClusterEntrypointUtils.tryFindUserLibDirectory().orElse(null);
    return DefaultPackagedProgramRetriever
        .create(usrlib, jobJar, furtherJars, line.getOptionValue("job-classname"), line.getArgs(), conf)
        .getPackagedProgram();
  }

  /** Flink expects usrlib and further jars on every host. As job jars, it uploads them instead. */
  static void configure(Configuration conf, PackagedProgram program) throws Exception {
    configureExecution(conf, program);
    List<String> jars = new ArrayList<>(conf.getOptional(PipelineOptions.JARS).orElse(List.of()));
    for (URL entry : program.getClasspaths()) {
      File file = new File(entry.getPath());
      if (entry.getProtocol().equals("file") && file.isFile()) {
        jars.add(file.toURI().toString());
      }
    }
    conf.set(PipelineOptions.JARS, jars);
  }

  /** Flink's own parser returns a class that is private to its package. */
  private static final class Parser implements ParserResultFactory<CommandLine> {
    @Override
    public org.apache.commons.cli.Options getOptions() {
      return new StandaloneApplicationClusterConfigurationParserFactory().getOptions();
    }

    @Override
    public CommandLine createResult(CommandLine line) {
      return line;
    }
  }
}
