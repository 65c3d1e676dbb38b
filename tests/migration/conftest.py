import pytest

from relarium.records import About
from relarium_migration.declaration import Declaration
from relarium_migration.pipeline import Publisher
from relarium_migration.sources.dumps import Dump


@pytest.fixture(scope="session")
def publisher(site):
    return Publisher(site.settings)


@pytest.fixture
def publish(publisher, tmp_path):
    """Publish SQL text, or any source, in this process, which is quicker than the command."""

    def publish(name, source, **declared):
        if isinstance(source, str | bytes):
            path = tmp_path / f"{name}.sql"
            path.write_bytes(source.encode() if isinstance(source, str) else source)
            source = Dump(path)
        declaration = Declaration(name=name, about=About(title=name), **declared)
        return publisher.publish(declaration, source) or publisher.find(name)

    return publish
