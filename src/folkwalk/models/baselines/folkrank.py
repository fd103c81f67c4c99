"""Hotho, Jäschke, Schmitz and Stumme (2006): a walk from the user, less one from anywhere."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import block_array

from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.models.base import Between, Learned, Model
from folkwalk.models.costs import Cost, exact_blocks, joint_walking, rounds_to_settle
from folkwalk.models.paper_walk import MOST_DAMPING
from folkwalk.models.queries import Queries, sharing_one
from folkwalk.models.scorers import Scorer, WalkScorer
from folkwalk.models.transitions import JointGraph
from folkwalk.walks.expressions import Damped, Seed, Step, Walk
from folkwalk.walks.walker import Seeds, Walker


class FolkRank(Model):
    """Ranks by w(q) - w(uniform), where w(p) = d w S + (1-d) p, over users, items and tags.

    S follows co-occurrence counts in both directions. The paper restarts everywhere, with extra
    mass on the query's nodes. The walk is linear, so that only scales this difference.
    """

    name: ClassVar[str] = "folkrank"

    damping: Annotated[float, Between(0.1, 0.95)] = Field(
        default=0.7, gt=0, le=MOST_DAMPING, description="d: the chance of one more step"
    )
    # What the last rounds would add is much the same for every start, and so cancels out.
    tolerance: float = Field(
        default=0.01,
        ge=1e-12,
        lt=1,
        description="a query stops once its own L1 change falls below this",
    )

    def cost(self, graph: Graph) -> Cost:
        walked = graph.user_items, graph.user_tags, graph.item_tags
        walk = joint_walking(graph, walked, rounds_to_settle(self.damping, self.tolerance))
        return walk + exact_blocks(graph) + Cost(query_cure="lower damping")

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        joint = JointGraph(graph, use_friends=False, use_tags=True)
        steps = graph.relation("co-occurrence", (joint.size,) * 2, lambda: _transitions(graph))
        walk = Damped(Step(steps), self.damping, None, self.tolerance) @ Step(joint.items.T)
        linked = steps.matrix.lengths() > 0
        # Only scores above 0 are listed, so the uniform walk is taken from its maximum, not from 0.
        headroom = graph.relation(
            f"{self.name}({self.damping},{self.tolerance})/headroom",
            (1, graph.items),
            lambda: _headroom(graph, walk, Sparse.one_row(np.flatnonzero(linked), joint.size)),
        )
        places = {
            "user": joint.users,
            "friends": joint.users,
            "items": joint.items,
            "tags": joint.tags,
        }

        def seeds(queries: Queries) -> Seeds:
            named = {"user": queries.own_nodes()}
            if (recent := queries.recent) is not None:
                named |= {"items": recent.items, "tags": recent.tags, "friends": recent.friends}
            for name, rows in named.items():
                live = linked[places[name].matrix.take(rows.indices).indices]
                named[name] = rows.where(live)
            walking = np.any([rows.lengths() for rows in named.values()], axis=0)
            return {**sharing_one(named), "anywhere": Sparse.one_each(np.where(walking, 0, -1), 1)}

        user, *others = (Seed(name, to.shape[0]) @ Step(to) for name, to in places.items())
        routes = {"folkrank": sum(others, user) @ walk + Seed("anywhere", 1) @ Step(headroom)}
        return WalkScorer(graph, routes, seeds, None, _traceable_seeds, list(routes))


def _traceable_seeds(queries: Queries) -> Seeds:
    """The user's node, replaced by where its first step leads."""
    friends = {} if queries.recent is None else {"friends": queries.recent.friends}
    return sharing_one({"items": queries.items, "tags": queries.tags, **friends})


def _transitions(graph: Graph) -> Sparse:
    """A user and an item co-occur once for each tag given, and once if the item is only saved."""
    user, item = graph.user_taggings.user, graph.user_taggings.item
    user_items = graph.user_items.matrix.to_scipy()
    pairs = user_items.maximum(
        user_items * Sparse.from_pairs(user, item, 1, user_items.shape).to_scipy()
    )
    user_tags, item_tags = graph.user_tags.matrix.to_scipy(), graph.item_tags.matrix.to_scipy()
    blocks = [
        [None, pairs, user_tags],
        [pairs.T, None, item_tags],
        [user_tags.T, item_tags.T, None],
    ]
    return Sparse.from_scipy(block_array(blocks)).normalize()


def _headroom(graph: Graph, walk: Walk, linked: Sparse) -> Sparse:
    """For each item with an edge, how far the uniform walk falls short of just over its maximum."""
    every_item = Sparse.one_row(np.arange(graph.items), graph.items)
    walker = Walker({"uniform": Seed("nodes", linked.width) @ walk}, None)
    uniform = walker.read({"nodes": linked.normalize()}, {"uniform": every_item})["uniform"]
    headroom = (1.001 * uniform.max(initial=0) - uniform) * (uniform > 0)
    return every_item.with_values(headroom).without_zeros()
