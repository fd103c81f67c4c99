"""How a function from frames to frames runs in Spark's Python workers."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

Work = Callable[[pl.DataFrame], Iterable[pl.DataFrame]]


def mapped(frame: DataFrame, work: Work, schema: StructType) -> DataFrame:
    """Run `work`, which must pickle, on each batch of rows. Columns that it omits are null."""
    large = frame.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes")
    arrow_schema = to_arrow_schema(schema, prefers_large_types=str(large).lower() == "true")
    sealed = pickle.dumps(partial(_each_batch, work, arrow_schema))

    # polars sizes its pool once, from the environment. This closure travels by value and names
    # nothing of folkwalk's, so a new worker imports polars only when it unseals the work.
    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        context = TaskContext.get()
        assert context is not None
        os.environ["POLARS_MAX_THREADS"] = str(context.cpus())
        yield from pickle.loads(sealed)(batches)

    return frame.mapInArrow(task, schema)


def _each_batch(
    work: Work, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for result in work(pl.DataFrame(_in_utc(batch))):
            table = result.to_arrow()
            columns = [
                table[field.name] if field.name in result else pa.nulls(len(table), field.type)
                for field in schema
            ]
            yield from pa.table(columns, schema.names).cast(schema).to_batches()


def _in_utc(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The same instants. Spark labels them with its own zone, which polars may not know."""
    fields = [
        field.with_type(pa.timestamp("us", "UTC")) if getattr(field.type, "tz", None) else field
        for field in batch.schema
    ]
    return batch.cast(pa.schema(fields))
