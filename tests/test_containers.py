"""Checks the container files as far as is possible with no container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import pytest
import typer
import yaml

from relarium.cli import COMMANDS
from relarium.home import Home
from relarium.settings import Settings

ROOT = Path(__file__).parent.parent
INSTALLED_COMPOSE = str(ROOT / ".venv/compose/bin/docker-compose")
HOME = Home(Path("/var/lib/relarium"))
COMPOSE_TEXT = (ROOT / "docker-compose.yml").read_text()
COMPOSE = yaml.safe_load(COMPOSE_TEXT)
SERVICES = COMPOSE["services"]
BUILT = [name for name, service in SERVICES.items() if "build" in service]
IMAGES = ["migration", "webapp", "learner"]


def instructions(dockerfile, keyword):
    text = (ROOT / dockerfile).read_text().replace("\\\n", " ")
    return re.findall(rf"^{keyword} (.*)$", text, re.MULTILINE)


def mounts(service):
    """Each mount's place in the container, and its source."""
    return {Path(v.split(":")[1]): v.split(":")[0] for v in SERVICES[service]["volumes"]}


@pytest.fixture(scope="module")
def configure(tmp_path_factory):
    """Runs Compose's own check, with no .env file and none of the developer's variables."""
    for program in (["docker", "compose"], ["docker-compose"], [INSTALLED_COMPOSE]):
        if shutil.which(program[0]) and not run([*program, "version"]).returncode:
            break
    else:
        pytest.skip("Docker Compose is not installed; `make test` installs it where it can.")

    empty = tmp_path_factory.mktemp("compose") / "env"
    empty.touch()

    def config(*overrides, **variables):
        files = [part for name in ("docker-compose.yml", *overrides) for part in ("-f", name)]
        kept = {k: v for k, v in os.environ.items() if not k.startswith("RELARIUM_")}
        done = run([*program, "--env-file", empty, *files, "config"], env=kept | variables)
        assert (done.returncode, done.stderr) == (0, "")
        return yaml.safe_load(done.stdout)["services"]

    return config


def run(command, cwd=ROOT, **options):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)


def published(services):
    """Compose 1 writes a port as text, and later releases as a mapping."""
    return {
        name: port.rpartition(":")[0]
        if isinstance(port, str)
        else f"{port['host_ip']}:{port['published']}"
        for name, service in services.items()
        for port in service.get("ports", [])
    }


def test_by_default_ports_are_on_loopback_and_no_gpu_is_needed(configure):
    services = configure()
    assert published(services) == {"db": "127.0.0.1:3307", "webapp": "127.0.0.1:8000"}
    assert not any("deploy" in service for service in services.values())


def test_variables_open_the_ports_and_the_site_shows_the_public_one(configure):
    services = configure(
        RELARIUM_BIND="0.0.0.0", RELARIUM_SQL_BIND="0.0.0.0", RELARIUM_SQL_PORT="3306"
    )
    assert published(services) == {"db": "0.0.0.0:3306", "webapp": "0.0.0.0:8000"}
    assert services["webapp"]["environment"]["RELARIUM_SQL_PORT"] == "3306"


def test_the_override_gives_the_learner_a_gpu(configure):
    learner = configure("docker-compose.gpu.yml")["learner"]
    assert learner["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"


@pytest.mark.skipif(sys.platform != "linux", reason="The dev extra has hadolint only on Linux.")
def test_hadolint_finds_nothing():
    done = run([Path(sys.executable).with_name("hadolint"), *(f"{i}/Dockerfile" for i in IMAGES)])
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("service", BUILT)
def test_a_service_runs_a_command_that_its_image_has(service):
    build, (name, *options) = SERVICES[service]["build"], SERVICES[service]["command"]
    assert (ROOT / build["context"]).resolve() == ROOT.resolve()
    dockerfile = build["dockerfile"]
    assert json.loads(instructions(dockerfile, "ENTRYPOINT")[0]) == ["relarium"]
    default = json.loads(instructions(dockerfile, "CMD")[0])
    assert default == SERVICES[Path(dockerfile).parent.name]["command"]

    command = COMMANDS[name]
    copied = {Path(line.split()[-1]).name for line in instructions(dockerfile, "COPY")}
    assert command.module.partition(".")[0] in copied
    extras = re.search(r'"/src\[(.*)\]"', " ".join(instructions(dockerfile, "RUN")))[1].split(",")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert command.extra in extras and set(extras) <= set(project["optional-dependencies"])

    alone = typer.Typer()
    alone.command()(getattr(import_module(command.module), name))
    typer.main.get_command(alone).make_context(name, options)  # Raises on an unknown option.


def test_every_variable_is_a_setting_and_each_default_is_the_settings_own():
    fields = {f"RELARIUM_{name.upper()}": field for name, field in Settings.model_fields.items()}
    for service in BUILT:
        assert set(SERVICES[service].get("environment", {})) <= set(fields)
    manual = (ROOT / "docs/containers.md").read_text()
    for name, default in re.findall(r"\$\{(\w+)(?::-([^}]*))?\}", COMPOSE_TEXT):
        assert f"`{name}`" in manual
        expected = "127.0.0.1" if name.endswith("_BIND") else fields[name].default
        assert default == ("" if expected is None else str(expected))


def test_each_secret_reaches_only_those_that_need_it():
    def readers(secret):
        return {name for name in SERVICES if secret.parent in mounts(name)}

    assert readers(HOME.admin_password) == {"init", "db", "migration"}
    assert readers(HOME.site_password) == {"init", "migration", "webapp"}
    assert readers(HOME.learner_token) == {"init", "migration", "learner"}
    assert SERVICES["db"]["environment"] == {"MARIADB_ROOT_PASSWORD_FILE": str(HOME.admin_password)}
    assert SERVICES["learner"]["environment"]["RELARIUM_TOKEN_FILE"] == str(HOME.learner_token)


def test_a_place_has_one_source_and_every_source_exists():
    sources = {}
    for service in SERVICES:
        for place, source in mounts(service).items():
            assert sources.setdefault(place, source) == source
            assert source in COMPOSE["volumes"] or (ROOT / source).is_file()
    assert {HOME.files, HOME.run, HOME.work} <= set(mounts("migration"))
    assert HOME.files in mounts("webapp")


@pytest.mark.parametrize("service", BUILT)
def test_a_service_owns_its_volumes_as_the_databases_user(service):
    dockerfile = SERVICES[service]["build"]["dockerfile"]
    assert instructions(dockerfile, "USER") == [SERVICES["db"]["user"]] == ["999:999"]
    assert f"RELARIUM_HOME={HOME.root}" in instructions(dockerfile, "ENV")[0].split()
    made = instructions(dockerfile, "RUN")[0].partition("-m 0700")[2].split()
    assert set(mounts(service)) <= {HOME.root / folder for folder in made}


def test_each_service_waits_for_the_one_before():
    order = ["init", "db", "migration", "webapp", "learner"]
    assert list(SERVICES) == order
    for earlier, later in pairwise(order):
        awaited = "healthy" if "healthcheck" in SERVICES[earlier] else "completed_successfully"
        assert SERVICES[later]["depends_on"][earlier] == {"condition": f"service_{awaited}"}


@pytest.mark.parametrize("image", IMAGES)
def test_the_copied_files_make_a_whole_wheel(image, tmp_path):
    admitted = re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for line in instructions(f"{image}/Dockerfile", "COPY"):
        *sources, place = line.split()
        place = tmp_path / place.lstrip("/")
        for source in sources:
            assert Path(source).parts[0] in admitted
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, place, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                place.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / source, place)

    done = run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path / "src")
    assert done.returncode == 0, done.stderr
    (wheel,) = tmp_path.glob("src/dist/*.whl")
    folder = tmp_path / "src" / image
    files = (path for path in (folder / f"relarium_{image}").rglob("*") if path.is_file())
    wanted = {path.relative_to(folder).as_posix() for path in files}
    wanted |= {"relarium/cli.py", "relarium/shipped/dumps_manifest.csv"}
    with ZipFile(wheel) as archive:
        assert wanted <= set(archive.namelist())
