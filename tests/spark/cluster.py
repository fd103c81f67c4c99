"""A Spark cluster of two executor processes, on loopback, that leaves nothing behind."""

import os
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil

SETTINGS = {
    "spark.master": "local-cluster[2,1,2048]",
    "spark.executor.memory": "2g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.master.rest.enabled": "false",
    "spark.log.level": "ERROR",
    # Wait for both executors before the first job.
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
}


@contextmanager
def two_executors(settings):
    """Yield a session, and the process of its driver's JVM."""
    import pyspark
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory(prefix="folkwalk-spark-") as home:
        # Executors write under Spark's home, so they get one outside the installed package.
        installed = Path(pyspark.__file__).parent
        for part in ("bin", "jars", "python"):
            Path(home, part).symlink_to(installed / part)
        environment = {
            "SPARK_HOME": home,
            "SPARK_LOCAL_DIRS": home,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_SCALA_VERSION": "2.13",
            "PYSPARK_PYTHON": sys.executable,
        }
        with mock.patch.dict(os.environ, environment):
            session = SparkSession.builder.config(map=SETTINGS | settings).getOrCreate()
        driver = psutil.Process(pyspark.SparkContext._gateway.proc.pid)
        try:
            yield session, driver
        finally:
            started = [*driver.children(recursive=True), driver]
            try:
                session.stop()
            finally:
                _end(started)


def _end(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    for process in psutil.wait_procs(processes, timeout=5)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
