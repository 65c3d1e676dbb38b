"""What `relarium learn` works out without a site."""

import sys

import pytest

from relarium.errors import RelariumError
from relarium.records import LONGEST_CAUSE
from relarium.settings import Settings
from relarium_learner.blueprint.size import Size
from relarium_learner.data.meaning import Meaning
from relarium_learner.jobs.cause import public_cause
from relarium_learner.jobs.memory import container_limits, memory_limit
from relarium_learner.jobs.repertoire import TEXT_MODELS, repertoire
from relarium_learner.models import INSTANCES, MODELS, find_blueprint

SETTINGS = Settings(
    home="/srv/my own site", token="abc123", sql_url="mysql://guest:p%40ss@127.0.0.1:3307"
)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("No space in /srv/my own site/cache/x.", "No space in [path]"),
        ("[Errno 13] Denied: '/a/b c d/e'", "[Errno 13] Denied: [path]"),
        ("Cannot read ~/a folder/file now", "Cannot read [path] now"),
        ("At mysql://guest:p%40ss@db/x as abc123 or p@ss", "At [address] as [secret] or [secret]"),
        ("Column km/h of a.b\x1b\0is bad", "Column km/h of a.b  is bad"),
        ("é" * 900, "é" * (LONGEST_CAUSE - 1) + "…"),
    ],
)
def test_a_cause_holds_no_secret_or_path(message, shown):
    assert public_cause(message, SETTINGS) == shown


def test_a_size_needs_its_unit():
    assert [memory_limit(size) for size in ("4G", "512 mb", "1GiB")] == [4e9, 512e6, 2**30]
    assert memory_limit(None) > 0
    for size in ("4", "2048", "-1GB", "4,5GB", "lots", ""):
        with pytest.raises(RelariumError, match="such as 4GB"):
            memory_limit(size)


def test_the_limits_of_both_kinds_of_control_group_are_found(tmp_path):
    assert list(container_limits(tmp_path)) == []
    for name, text in {
        "proc/self/cgroup": "4:memory:/docker/abc\n3:cpu:/\n0::/outer/inner\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
        "sys/fs/cgroup/outer/inner/memory.max": "max\n",
        "sys/fs/cgroup/outer/memory.max": "2000\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(container_limits(tmp_path)) == [1000, 2000]


def test_the_text_models_are_those_that_read_text():
    reading = {name for name in INSTANCES if Meaning.TEXT in find_blueprint(name, Size()).meanings}
    assert reading == set(TEXT_MODELS)


def test_without_the_text_extra_its_models_are_left_out_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    said = []
    assert repertoire(["my:own", "sage", "mlp", "sage"], said.append) == ["mlp", "sage", "my:own"]
    assert repertoire([], said.append) == [name for name in MODELS if name not in TEXT_MODELS]
    assert len(said) == 1 and "text extra" in said[0]
    with pytest.raises(RelariumError, match="text extra"):
        repertoire(["dbformer-text"], said.append)
