"""The Spark session: the caller's own, or one made from the user's Spark configuration."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

lazy from pyspark import SparkConf, SparkContext
lazy from pyspark.sql import SparkSession

from er_ml.errors import InputError

# Spark would otherwise listen on the network, and serve a page that anyone can read.
ON_ONE_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
QUIET = {"spark.log.level": "ERROR"}


def require_spark() -> None:
    if find_spec("pyspark") is None:
        raise InputError("the spark engine is an extra; install it: pip install 'er-ml[spark]'")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError(
            "the spark engine needs Java 17 or later; on Debian: "
            "apt-get install default-jre-headless"
        )


@contextmanager
def session(name: str, workers: int | None) -> Iterator[SparkSession]:
    # Tables pass through Arrow alone.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    if active := SparkSession.getActiveSession():
        yield active
        return
    # The user's settings can only be read once the JVM has started.
    SparkContext._ensure_initialized()
    settings = SparkConf().setAppName(f"er_ml {name}").set("spark.ui.showConsoleProgress", "false")
    master, defaults = settings.get("spark.master", "local[*]"), QUIET
    if master.startswith("local"):
        defaults = QUIET | ON_ONE_MACHINE
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if master == "local[*]" and workers:
        settings.setMaster(f"local[{workers}]")
    for key, value in defaults.items():
        settings.setIfMissing(key, value)
    spark = SparkSession.builder.config(conf=settings).getOrCreate()
    try:
        yield spark
    finally:
        spark.stop()
