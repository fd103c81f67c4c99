"""How long `folkwalk evaluate` takes on Last.fm, and how little of that goes to scoring.

python -m benchmarks.evaluation
"""

import json
import subprocess
import sys
import time

from benchmarks.common import SHARED, THREADS

LASTFM = SHARED / "data" / "hetrec2011-lastfm-2k" / "hetrec2011-lastfm-2k.zip"


def main() -> None:
    command = ["evaluate", str(LASTFM), "--threads", str(THREADS), "--format", "json"]
    start = time.perf_counter()
    ran = subprocess.run(
        [sys.executable, "-m", "folkwalk", *command], stdout=subprocess.PIPE, check=True
    )
    whole = time.perf_counter() - start

    rows = json.loads(ran.stdout)["summary"]
    stages = ("fit_seconds", "list_seconds", "score_seconds")
    total = {"model": "all", **{stage: sum(row[stage] for row in rows) for stage in stages}}
    print(f"{'seconds':<18}{'fit':>8}{'lists':>8}{'scoring':>9}{'scoring / lists':>17}")
    for row in [*rows, total]:
        fit, lists, scoring = (row[stage] for stage in stages)
        print(f"{row['model']:<18}{fit:>8.3f}{lists:>8.3f}{scoring:>9.3f}{scoring / lists:>17.1%}")
    print(f"The whole command, with its ablations: {whole:.1f} s")


if __name__ == "__main__":
    main()
