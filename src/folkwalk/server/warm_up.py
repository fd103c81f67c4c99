"""Ask each kind of question once, so that no request waits for a kernel or a relation."""

import numpy as np

from folkwalk.data.ids import canonical
from folkwalk.server import answers, requests
from folkwalk.server.view import LiveView

_CROWD = 8  # enough users to travel as a block, which has kernels of its own


def warm_up(view: LiveView) -> None:
    user, item, tag = (
        [*vocabulary.take(np.arange(min(len(vocabulary), 1))).to_list(), "?"][0]
        for vocabulary in (view.data.user_ids, view.data.item_ids, view.data.tag_names)
    )
    crowd = [canonical(user)] * _CROWD
    list(
        answers.recommend_in_turns(view, crowd, requests.ItemPage.model_validate({"tagged": [tag]}))
    )
    answers.recommend(view, requests.UserItems(user=user, why=True))
    seeds = requests.Seeded(user=user, items=[item], tags=[tag], friends=[user], why=True)
    answers.recommend_for(view, seeds)
    view.mentions()
    if view.graph.users:
        answers.similar_users(view, requests.UserPage(user=user))
    if view.graph.items:
        answers.similar_items(view, requests.SimilarItems(item=item, k=1, why=True))
        answers.recommend_users(view, requests.ItemAudience(item=item))
        answers.suggest_tags(view, requests.TagPage(user=user, item=item))
