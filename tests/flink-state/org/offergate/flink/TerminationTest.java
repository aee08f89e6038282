package org.offergate.flink;

import static org.junit.Assert.assertEquals;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.junit.Test;

public class TerminationTest {
  private static final int NO_REPLY = 0;
  private static final int GONE = 410;
  private static final Duration LONG = Duration.ofHours(1);

  /** Each answer is a boolean or the status of a failure. */
  private static int answersTaken(Duration newsTakes, Object... answers) throws InterruptedException {
    Queue<Object> left = new ArrayDeque<>(List.of(answers));
    Termination.awaitRelease(() -> {
      Object answer = left.remove();
      if (answer instanceof Integer) {
        throw new Gateway.Failure("failed", (Integer) answer);
      }
      return (Boolean) answer;
    }, newsTakes);
    return answers.length - left.size();
  }

  @Test
  public void aStopByTheGatewayOrWithoutOneIsNotHeldUp() throws Exception {
    assertEquals(1, answersTaken(LONG, GONE, true));
    assertEquals(1, answersTaken(LONG, NO_REPLY, true));
  }

  @Test
  public void aSignalThatNoDrainExplainsWaitsOnlyForTheNews() throws Exception {
    assertEquals(1, answersTaken(Duration.ZERO, false, true));
    assertEquals(3, answersTaken(LONG, false, true, GONE, true));
  }

  @Test
  public void aDrainIsHeldOffThroughAnOutageUntilTheWorkerIsStopped() throws Exception {
    assertEquals(5, answersTaken(Duration.ZERO, true, NO_REPLY, 503, false, GONE, true));
  }
}
