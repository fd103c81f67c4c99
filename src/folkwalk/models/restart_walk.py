"""Pongnumkul and Motohashi (2015): a walk with restart over users, items and tags."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.models.base import Between, Learned, OneOf
from folkwalk.models.costs import Cost, joint_walking, rounds_to_settle
from folkwalk.models.paper_walk import MOST_DAMPING, PaperWalk
from folkwalk.models.queries import Queries, sharing_one
from folkwalk.models.scorers import Scorer, WalkScorer
from folkwalk.models.transitions import JointGraph
from folkwalk.walks.expressions import Damped, Seed, Step, Walk
from folkwalk.walks.walker import Seeds


class RestartWalk(PaperWalk):
    """Scores an item by how often a walker who keeps returning to the user is found on it.

    p = (1-r) S p + r q
    """

    name: ClassVar[str] = "restart-walk"

    restart: Annotated[float, Between(0.1, 0.9)] = Field(
        default=0.4,
        ge=round(1 - MOST_DAMPING, 6),
        le=1,
        description="r: the chance of starting again",
    )
    transitions: Annotated[Literal["direct", "bayesian"], OneOf("direct", "bayesian")] = Field(
        default="direct", description="S: the graph's own edges, or conditional probabilities"
    )
    use_friends: Annotated[bool, OneOf(True, False)] = Field(
        default=True, description="walk friendships"
    )
    use_tags: Annotated[bool, OneOf(True, False)] = Field(default=True, description="walk tags")
    restart_from: Annotated[Literal["history", "user"], OneOf("history", "user")] = Field(
        default="history", description="q: the user alone, or half the user and half their items"
    )

    def cost(self, graph: Graph) -> Cost:
        walked = [graph.weights]
        walked += [graph.user_tags, graph.item_tags] if self.use_tags else []
        walked += [graph.friends] if self.use_friends else []
        rounds = rounds_to_settle(1 - self.restart, self.tolerance)
        walk = joint_walking(graph, walked, rounds, self.bounds())
        if self.transitions == "bayesian":  # its blocks take two hops, through larger matrices
            walk = Cost(2 * walk.fit_seconds, 2.5 * walk.query_seconds, 1.5 * walk.peak_bytes)
        return super().cost(graph) + walk

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        joint = JointGraph(graph, self.use_friends, self.use_tags)
        start = (
            (Seed("user", graph.users) + Seed("friends", graph.users)) @ _place(joint.users)
            + Seed("items", graph.items) @ _place(joint.items)
            + Seed("tags", graph.tags) @ _place(joint.tags)
        )
        step = joint.direct() if self.transitions == "direct" else joint.bayesian()
        walk = start @ Damped(step, 1 - self.restart, None, self.tolerance) @ _place(joint.items.T)
        routes = {"walk with restart": walk}
        tag_routes = list(routes) if self.use_tags else []
        return WalkScorer(
            graph, routes, self._seeds, self.bounds(), self._traceable_seeds, tag_routes
        )

    def _seeds(self, queries: Queries) -> Seeds:
        seeds = {"user": queries.own_nodes()}
        if (recent := queries.recent) is not None:
            seeds |= {"items": recent.items, "tags": recent.tags, "friends": recent.friends}
        if self.restart_from == "history":
            seeds["items"] = queries.items
        return sharing_one(seeds)

    def _traceable_seeds(self, queries: Queries) -> Seeds:
        """The user's node, replaced by where its first step leads."""
        walked = queries if self.use_friends else queries.recent
        friends = {} if walked is None else {"friends": walked.friends}
        return sharing_one({"items": queries.items, "tags": queries.tags, **friends})


def _place(places: Relation) -> Walk:
    """Renumbering nodes is not a step of the walk, so no beam cuts it."""
    return Step(places, beam_scale=math.inf)
