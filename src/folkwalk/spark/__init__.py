"""Fit on Spark DataFrames, and score on Spark's executors. Needs the `spark` extra."""

from folkwalk.errors import import_extra

for _module in ("pyspark", "pyarrow", "pandas"):
    import_extra(_module, "spark")

from folkwalk.spark.lists import recommend  # noqa: E402
from folkwalk.spark.training import dataset, fit  # noqa: E402

__all__ = ["dataset", "fit", "recommend"]
