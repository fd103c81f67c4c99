"""What lists offer besides accuracy: coverage, novelty, diversity and serendipity."""

import numpy as np

from folkwalk.evaluation.lists import Listed, make_lists
from folkwalk.evaluation.splits import Split
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.popular import Popular
from folkwalk.recommender.training import fit
from folkwalk.runtime.threads import spans

BEYOND_ACCURACY = ("novelty", "diversity", "serendipity")

# Diversity compares every two items of a list, so both its depth and the evidence are bounded.
_DEEPEST_RANK = 20
_MOST_WITNESSES = 5_000
_LISTS_AT_ONCE = 256


class BeyondAccuracy:
    """Measures lists against what was common knowledge in a split's training data."""

    def __init__(self, split: Split, k: int, threads: int | None = None) -> None:
        self._split = split
        self._k = k
        users = np.flatnonzero(split.known.lengths())
        self._surprise = -np.log2(np.maximum(split.holders, 1) / len(users))
        self._holders = split.known.take(users[:: -(-len(users) // _MOST_WITNESSES)]).transposed()
        self._obvious = self._matrix(
            make_lists(fit(split.train, Popular(), threads=threads), split, k)
        )

    def coverage(self, listed: Listed) -> float:
        """The share of the items on offer that are in somebody's list."""
        on_offer = int(self._split.train.rows.item_available.sum())
        return len(np.unique(listed.item)) / max(on_offer, 1)

    def per_user(self, listed: Listed) -> dict[str, Array]:
        """Novelty is NaN for an empty list, and diversity for one of fewer than two items."""
        owner, item, _, _ = listed

        def total(values: Array) -> Array:
            return np.bincount(owner, values, minlength=len(self._split.users))

        lengths = total(np.ones(len(item)))
        pleasant = self._split.wanted.has(owner, item) & ~self._obvious.has(owner, item)
        return {
            "novelty": _mean(total(self._surprise[item]), lengths),
            "diversity": 1 - self._likeness(listed.where(listed.rank <= _DEEPEST_RANK)),
            "serendipity": total(pleasant) / float(self._k),
        }

    def _matrix(self, listed: Listed) -> Sparse:
        return Sparse.from_pairs(listed.owner, listed.item, 1, self._split.wanted.shape)

    def _likeness(self, listed: Listed) -> Array:
        """The mean cosine between two items of each list."""
        items, places = np.unique(listed.item, return_inverse=True)
        holders = self._holders.take(np.append(items, -1))  # an empty row pads the short lists
        bits, scales = _as_bits(holders), inverse(np.sqrt(holders.lengths()))
        lists = np.full((listed.rank.max(initial=0), len(self._split.users)), len(items))
        lists[listed.rank - 1, listed.owner] = places

        cosines = np.zeros(lists.shape[1])
        for span in spans(len(cosines), _LISTS_AT_ONCE):
            held, scale = bits[lists[:, span]], scales[lists[:, span]]
            for rank in range(1, len(lists)):
                shared = np.einsum(
                    "rlw->rl", np.bitwise_count(held[:rank] & held[rank]), dtype="u2"
                )
                cosines[span] += (shared * scale[:rank]).sum(axis=0) * scale[rank]
        lengths = (lists < len(items)).sum(axis=0)
        return np.minimum(_mean(cosines, lengths * (lengths - 1) / 2), 1)


def _as_bits(matrix: Sparse) -> Array:
    """Each row as a set of 64-bit words, so that a few instructions intersect two of them."""
    words = matrix.width // 64 + 1
    bits = np.zeros(matrix.height * words, np.uint64)
    word, bit = np.divmod(matrix.indices, 64)
    np.add.at(bits, matrix.row_of_each_edge() * words + word, np.uint64(1) << bit.astype(np.uint64))
    return bits.reshape(matrix.height, words)


def _mean(totals: Array, counts: Array) -> Array:
    return np.where(counts > 0, totals * inverse(counts), np.nan)
