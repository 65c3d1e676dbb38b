import re
from dataclasses import replace
from pathlib import Path

import pytest
from torch import nn

from relarium.errors import RelariumError
from relarium_learner.blueprint.combination import per_link
from relarium_learner.blueprint.instances import dbformer
from relarium_learner.blueprint.network import Network
from relarium_learner.blueprint.part import per_table
from relarium_learner.blueprint.size import Size
from tests.learner.databases import planted, tangled
from tests.learner.test_oracle import sampled
from tests.learner.test_training import TWO_HOPS, run

PAGE = Path(__file__).parents[2] / "docs/blueprint.md"


def test_the_documented_instance_is_short_and_learns(tmp_path, monkeypatch):
    example = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    assert len(example.splitlines()) < 30
    (tmp_path / "documented.py").write_text(example)
    monkeypatch.syspath_prepend(tmp_path)
    evaluation = run(planted("regression", 600), "documented:gated", steps=200, reach=TWO_HOPS)
    assert evaluation.verdict.metrics["r2"] > 0.7
    assert run(tangled(), "documented:gated", steps=2).folds[0]["steps"] == 2


def test_a_module_that_cannot_be_found_is_named():
    with pytest.raises(RelariumError, match=r"Cannot load absent:model.*PYTHONPATH"):
        run(tangled(), "absent:model")


def test_a_head_of_the_wrong_shape_is_named(tmp_path, monkeypatch):
    (tmp_path / "headless.py").write_text(
        "from dataclasses import replace\n"
        "from torch import nn\n"
        "from relarium_learner.blueprint.instances import mlp\n"
        "def model(size): return replace(mlp(size), head=lambda form, outputs: nn.Flatten())\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RelariumError, match=r"head gave \[\d+, \d+\].*here \[\d+, 1\]"):
        run(planted("regression"), "headless:model", steps=2)


class First(nn.Module):
    def forward(self, rows, *_):
        return rows[:1]


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"pre_combination": per_table(lambda _: nn.Flatten())}, r"Flatten gave \[2, \d+\], not"),
        ({"pre_combination": per_table(lambda _: First())}, r"First gave \[1, "),
        ({"combination": per_link(lambda *_: First())}, r"First gave \[1, .* or one column"),
        ({"post_embedder": per_table(lambda _: nn.Linear(32, 5))}, "5 channels cannot be divided"),
    ],
)
def test_a_part_of_the_wrong_shape_is_named(part, message):
    layout, batch = sampled(tangled, (2, 2))
    with pytest.raises(RelariumError, match=message):
        network = Network(replace(dbformer(Size()), **part), layout, 2, 1)
        network(network.plan(batch))
