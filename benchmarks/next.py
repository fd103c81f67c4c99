"""Blend, untuned, on the dated cases: NDCG@10 beside each case's mark.

python -m benchmarks.next [CASE ...]

Each case is replayed by the cases' own script: a fit at every cutoff, then the questions after it.
"""

import json
import sys
from statistics import geometric_mean

from benchmarks.common import SHARED, shared_script


def main() -> None:
    replay, folder = shared_script("replay"), SHARED / "dated-cases"
    marks = json.loads((folder / "marks.json").read_text())
    print("| Case | Blend | Mark | Ratio | Seconds |\n" + "|---" * 5 + "|")
    ratios = []
    for name in sys.argv[1:] or marks:
        scores = replay.replay(folder / name, replay.folkwalk_default)
        ratios.append(scores["ndcg@10"] / marks[name])
        cells = f"{scores['ndcg@10']:.4f} | {marks[name]:.4f} | {ratios[-1]:.3f}"
        print(f"| `{name}` | {cells} | {scores['seconds']:.1f} |", flush=True)
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
