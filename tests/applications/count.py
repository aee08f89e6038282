"""count.py FILE LABEL: appends "COUNT LABEL" to FILE for each record. COUNT comes from keyed state."""
import sys

from pyflink.common import Types
from pyflink.datastream import MapFunction, StreamExecutionEnvironment
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.table import StreamTableEnvironment

FILE, LABEL = sys.argv[1:]


class Count(MapFunction):
    def open(self, context):
        self.seen = context.get_state(ValueStateDescriptor("seen", Types.LONG()))

    def map(self, row):
        count = self.seen.value() or 0
        self.seen.update(count + 1)
        with open(FILE, "a", encoding="utf-8") as out:
            out.write(f"{count} {LABEL}\n")
        return count


flink = StreamExecutionEnvironment.get_execution_environment()
tables = StreamTableEnvironment.create(flink)
tables.execute_sql("CREATE TABLE ticks (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '5')")
ticks = tables.to_data_stream(tables.from_path("ticks"))
ticks.key_by(lambda row: 0, Types.INT()).map(Count(), Types.LONG()).uid("count").print()
flink.execute("count")
