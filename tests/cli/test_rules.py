import json

import pytest

import folkwalk as fw
from tests.recommender.test_rules import fitted

RULES = {
    "where": {"price": {"min": 5, "max": 30}, "in_stock": True, "code": ["007", "001", "002"]},
    "unless": {"category": ["c1", "c2"]},
    "max_per": {"brand": 2},
    "boost": {"category": {"c3": 4, "c4": 0.5}},
}
TYPED = [
    *(f"--where={rule}" for rule in ("price>=5", "price <= 30", "in_stock=true")),
    *(f"--where=code={code}" for code in ("007", "001", "002")),
    *("--unless=category=c1", "--unless=category=c2", "--max-per=brand=2"),
    *("--boost=category=c3:4", "--boost=category=c4:0.5"),
]
AS_JSON = [f"--{name.replace('_', '-')}={json.dumps(rule)}" for name, rule in RULES.items()]
VALUES_AS_JSON = [
    *(f"--where={name}={json.dumps(rule)}" for name, rule in RULES["where"].items()),
    *AS_JSON[1:],
]


@pytest.fixture
def recommend(cli):
    fitted(fw.Blend()).save("shop.fwalk")
    return lambda *flags: cli("recommend", "shop.fwalk", "--user=1", "--format=json", *flags)


@pytest.mark.parametrize("flags", [TYPED, AS_JSON, VALUES_AS_JSON])
def test_rules_as_typed_and_as_json(recommend, flags):
    expected = fitted(fw.Blend()).recommend(1, **RULES)["item_id"].to_list()
    assert [row["item_id"] for row in recommend(*flags).rows] == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where=price<20"], "write it as brand=acme, price<=20"),
        (["--where=brand!=acme"], "write it as"),
        (['--where={"brand":'], "or as JSON"),
        (["--boost=category=c3"], "category=sale:2"),
        (["--where=price=3", "--where=price<=4"], 'two rules for "price"'),
        (["--where=price<=3", "--where=price<=4"], 'two rules for "price"'),
        (["--unless=price<=5", "--unless=price>=40"], "nothing is in it"),
        (["--max-per=colour=1"], 'no attribute "colour"'),
    ],
)
def test_a_mistyped_rule_is_refused(recommend, flags, message):
    assert message in recommend(*flags).error
