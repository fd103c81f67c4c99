"""Between Spark's DataFrames and polars', by way of Arrow."""

import io
from collections.abc import Container, Iterable, Iterator
from typing import Any, TypeGuard

import polars as pl
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql import types as spark_types
from pyspark.sql.classic.dataframe import DataFrame as ClassicDataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from folkwalk.errors import FolkwalkError, shown
from folkwalk.spark.tasks import mapped

# Spark has no unsigned or 128-bit integers.
_WIDER: dict[Any, pl.DataType] = {
    pl.UInt8: pl.Int64(),
    pl.UInt16: pl.Int64(),
    pl.UInt32: pl.Int64(),
    pl.UInt64: pl.Decimal(38, 0),
    pl.Int128: pl.Decimal(38, 0),
}
_TEXT_TYPES = (
    spark_types.StringType,
    spark_types.CharType,
    spark_types.VarcharType,
    spark_types.NullType,
)
_OTHER_TYPES = (
    spark_types.NumericType,
    spark_types.BooleanType,
    spark_types.DateType,
    spark_types.TimestampType,
    spark_types.TimestampNTZType,
)


def is_spark(value: object) -> TypeGuard[DataFrame]:
    return isinstance(value, DataFrame)


def is_flat(kind: spark_types.DataType) -> bool:
    """Whether a cell holds one number, text or date, or a list of them."""
    kind = kind.elementType if isinstance(kind, spark_types.ArrayType) else kind
    return isinstance(kind, _TEXT_TYPES + _OTHER_TYPES)


def selected(
    label: str, frame: DataFrame, names: Iterable[str], lists: Container[str] = ()
) -> DataFrame:
    """These columns alone. Text loses its collation, under which "Ada" might equal "ada"."""
    if not isinstance(frame, ClassicDataFrame):
        raise FolkwalkError(f"{label} is from Spark Connect; run this with spark-submit instead.")
    if frame.isStreaming:
        raise FolkwalkError(f"{label} is a stream; pass a batch of it, as foreachBatch gives.")
    present = [name.lower() for name in frame.columns]
    columns = []
    for name in names:
        if present.count(name.lower()) > 1:
            raise FolkwalkError(f'{label} has two columns named "{name}"; drop one.')
        kind = frame.schema[name].dataType
        if isinstance(kind, _TEXT_TYPES):
            columns.append(frame[name].cast("string").alias(name))
        elif isinstance(kind, _OTHER_TYPES) or name in lists:
            columns.append(frame[name])
        else:
            raise FolkwalkError(
                f"{label}: {name} is of type {shown(kind.simpleString())}; "
                "cast or explode it, so that a cell holds one number, text or date."
            )
    return frame.select(columns)


def to_spark(session: SparkSession, frame: pl.DataFrame) -> DataFrame:
    return session.createDataFrame(_widened(frame).to_arrow())


def spark_schema(frame: pl.DataFrame) -> spark_types.StructType:
    """The nearest that Spark has to this frame's types."""
    return from_arrow_schema(_widened(frame).to_arrow().schema)


def _widened(frame: pl.DataFrame) -> pl.DataFrame:
    def wider(dtype: Any) -> Any:
        return pl.List(wider(dtype.inner)) if dtype == pl.List else _WIDER.get(dtype, dtype)

    return frame.cast({name: wider(dtype) for name, dtype in frame.schema.items()})


def collected(frame: DataFrame, keys: list[str]) -> Iterator[pl.DataFrame]:
    """Bring a frame to the driver in compressed Arrow blocks, a partition at a time.

    Each partition is a job of its own, so neither the JVM's heap nor spark.driver.maxResultSize
    limits the whole. The shuffle lets all earlier work finish in parallel and evens out the
    partitions. It goes by keys, so that one that is computed again holds the same rows.
    """
    balanced = frame.hint("rebalance", *map(sql.col, keys))
    blocks = mapped(balanced, _packed, spark_types.StructType().add("block", "binary"))
    for row in blocks.toLocalIterator(prefetchPartitions=True):
        yield pl.read_ipc_stream(io.BytesIO(row.block))


def _packed(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame({"block": [rows.write_ipc_stream(None, compression="zstd").getvalue()]})
