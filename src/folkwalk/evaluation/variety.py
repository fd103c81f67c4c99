"""What lists offer besides accuracy: coverage, novelty, diversity and serendipity."""

import numpy as np

from folkwalk.evaluation.lists import Listed, make_lists
from folkwalk.evaluation.splits import Split
from folkwalk.graph.relation import euclidean_lengths
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.compiling import Array
from folkwalk.models.popular import Popular
from folkwalk.recommender.fitting import fit
from folkwalk.runtime.threads import spans

VARIETY = ("novelty", "diversity", "serendipity")

# Items are compared by this many users at most, which bounds the cost of a list of best-sellers.
_MOST_WITNESSES = 5_000
_LISTS_AT_ONCE = 512


class Variety:
    """Measures lists against what was common knowledge in a split's training data."""

    def __init__(self, split: Split, k: int, threads: int | None = None) -> None:
        self._split = split
        self._k = k
        users, user = np.unique(split.known.user, return_inverse=True)
        self._surprise = -np.log2(np.maximum(split.holders, 1) / len(users))

        witness = user % -(-len(users) // _MOST_WITNESSES) == 0
        shape = len(split.holders), len(users)
        holders = Sparse.from_pairs(split.known.item[witness], user[witness], 1, shape)
        self._profiles = holders.scale_rows(inverse(euclidean_lengths(holders)))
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
        # The squared length of a sum of unit vectors is the sum of all their cosines.
        cosines = self._squared_sums(listed) - total(self._profiles.lengths()[item] > 0)
        pleasant = self._split.wanted.has(owner, item) & ~self._obvious.has(owner, item)
        return {
            "novelty": _mean(total(self._surprise[item]), lengths),
            "diversity": np.clip(1 - _mean(cosines, lengths * (lengths - 1)), 0, 1),
            "serendipity": total(pleasant) / float(self._k),
        }

    def _matrix(self, listed: Listed) -> Sparse:
        return Sparse.from_pairs(listed.owner, listed.item, 1, self._split.wanted.shape)

    def _squared_sums(self, listed: Listed) -> Array:
        lists, profiles = self._matrix(listed).to_scipy(), self._profiles.to_scipy()
        squares = []
        for span in spans(lists.shape[0], _LISTS_AT_ONCE):
            sums = lists[span] @ profiles
            squares.append(
                Sparse(sums.indptr, sums.indices, sums.data**2, sums.shape[1]).row_sums()
            )
        return np.concatenate(squares)


def _mean(totals: Array, counts: Array) -> Array:
    return np.where(counts > 0, totals * inverse(counts), np.nan)
