package org.offergate.example;

import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A job to try applications with. It prints a number each second, and goes on from there after a restart. */
public final class Counter implements MapFunction<Long, Long> {
  private static final long serialVersionUID = 1L;

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.fromSequence(1, Integer.MAX_VALUE).uid("numbers").map(new Counter()).print();
    flink.execute("counter");
  }

  @Override
  public Long map(Long number) throws InterruptedException {
    Thread.sleep(1000);
    return number;
  }
}
