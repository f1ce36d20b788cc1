"""One Spark session for all test files. Each connection to the socket brings a request and takes its answer, as JSON."""
import datetime
import decimal
import json
import os
import socket
import sys
import threading

folder, jars = sys.argv[1:]
# It listens before Spark starts, so that the tests can build their tables meanwhile.
listener = socket.socket(socket.AF_UNIX)
listener.bind(os.path.join(folder, "socket"))
listener.listen()
print("listening", flush=True)
# Java ends with this process, and this process with the one that started it.
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()

from delta import configure_spark_with_delta_pip
from pyspark.sql import Row, SparkSession

SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.jars.ivy": jars,
    "spark.jars.ivySettings": os.path.join(os.path.dirname(__file__), "ivy.xml"),
    "spark.local.dir": folder,
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.databricks.delta.retentionDurationCheck.enabled": "false",
    # The rest only saves time on small tables.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -Xms1g",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}
spark = configure_spark_with_delta_pip(SparkSession.builder.config(map=SETTINGS)).getOrCreate()


def spelled(value):
    """Numbers become text, since JavaScript would round them."""
    if isinstance(value, Row):
        return spelled(value.asDict())
    if isinstance(value, dict):
        return {str(name): spelled(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [spelled(item) for item in value]
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value if value is None or isinstance(value, bool) else str(value)


def query(text):
    return spark.sql(text).collect()


def stream(code, checkpoint):
    """Drains the stream that the code calls `changes`, from where the checkpoint has it."""
    names, rows = {"spark": spark}, []
    exec(code, names)
    writer = names["changes"].writeStream.foreachBatch(lambda batch, _: rows.extend(batch.collect()))
    writer.option("checkpointLocation", checkpoint).trigger(availableNow=True).start().awaitTermination()
    return rows


def checkpoint(table):
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, table).checkpoint()


def forget():
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


ACTIONS = {action.__name__: action for action in (query, stream, checkpoint, forget)}
while True:
    connection, _ = listener.accept()
    with connection:
        action, *arguments = json.loads(connection.makefile(encoding="utf-8").readline())
        try:
            answer = {"rows": spelled(ACTIONS[action](*arguments))}
        except Exception as error:
            answer = {"error": str(error)}
        connection.sendall(json.dumps(answer).encode())
