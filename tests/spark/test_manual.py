import polars as pl
from polars.testing import assert_frame_equal

import folkwalk as fw
from tests.pages import ROOT, blocks


def test_the_nightly_job_runs(spark, spread, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    films = fw.read(ROOT / "examples" / "films")
    spread(films.saves).createOrReplaceTempView("plays")
    spread(films.tags).createOrReplaceTempView("tags")
    exec(blocks("spark.md", "python")[0], {})
    stored = pl.DataFrame(spark.table("recommendations").toArrow()).sort("user_id", "rank")
    model = fw.load("site.fwalk")
    assert_frame_equal(stored, model.recommend(model.users))
