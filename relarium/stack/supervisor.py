"""`relarium up`: runs each service as a process, by the same commands as the containers."""

import os
import shlex
import signal
import sys
import time
from contextlib import ExitStack, suppress
from importlib.util import find_spec

import httpx

from relarium.catalogue.accounts import GUEST, guest_url
from relarium.errors import RelariumError
from relarium.locks import lock_file, try_lock
from relarium.settings import Settings
from relarium.stack.mariadb import is_running, log_path, revive
from relarium.stack.ports import LOOPBACK, require_port
from relarium.stack.provision import operating
from relarium.stack.secrets import make_secrets
from relarium.stack.service import Service

_TETHER = "relarium.tether"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_stack(settings: Settings, starters: bool, learner: bool) -> None:
    """Returns once asked to stop, with every process ended."""
    home, is_private = settings.paths, settings.db_host is None
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    make_secrets(home)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if not try_lock(stack.enter_context(lock_file(home.up_lock))):
            raise RelariumError(
                f"A site already runs from {home.root}. Stop it, or set another RELARIUM_HOME."
            )
        if settings.port == settings.sql_port:
            raise RelariumError("--port and --sql-port must differ.")
        require_port(settings.host, settings.port, "--port")
        settings = stack.enter_context(operating(settings, settings.sql_port))
        host = LOOPBACK if settings.host in ("0.0.0.0", "::") else settings.host
        url = str(httpx.URL(scheme="http", host=host, port=settings.port))
        home.site_address.write_text(url)

        shared = _environment(settings)
        services = []
        if is_private:
            janitor = Service("The janitor", ["relarium.stack.janitor"], shared)
            services.append(stack.enter_context(janitor))
        # It says what failed, and the site can serve the rest.
        migrate(settings, "--starters" if starters else "--recover")
        services.append(
            site := stack.enter_context(Service("The site", [_TETHER, "serve"], shared))
        )
        _wait_for_site(site, url)
        _announce(settings, url)
        if learner and find_spec("torch") is None:
            print('No learner runs: it needs pip install ".[learner]".', flush=True)
        elif learner:
            command, own = [_TETHER, "learn", "--watch"], _learner_environment(settings, url)
            services.append(stack.enter_context(Service("The learner", command, own)))

        while True:
            if is_private and not is_running(home):
                print(f"MariaDB stopped, and starts again. See {log_path(home)}.", file=sys.stderr)
                revive(home, settings.db_port)
            for service in [service for service in services if not service.keep_running()]:
                gave_up = (
                    f"{service.name} keeps stopping, last with status {service.process.returncode}."
                )
                if service is site:
                    raise RelariumError(f"{gave_up} The cause is above.")
                print(f"{gave_up} The site goes on without it.", file=sys.stderr)
                services.remove(service)
            time.sleep(0.5)


def migrate(settings: Settings, option: str) -> None:
    with Service("The migration", [_TETHER, "migrate", option], _environment(settings)) as service:
        service.process.wait()


def _environment(settings: Settings) -> dict[str, str]:
    return os.environ | {
        "RELARIUM_HOME": str(settings.paths.root),
        "RELARIUM_DB_HOST": str(settings.db_host),
        "RELARIUM_DB_PORT": str(settings.db_port),
        "RELARIUM_PORT": str(settings.port),
        "RELARIUM_SQL_PORT": str(settings.sql_port),
    }


def _interrupt(*_: object) -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _learner_environment(settings: Settings, url: str) -> dict[str, str]:
    """The learner is an ordinary user, with a token and the guest's login."""
    ours = {name: value for name, value in os.environ.items() if not name.startswith("RELARIUM_")}
    guest = guest_url(settings).render_as_string(hide_password=False)
    return ours | {
        "RELARIUM_URL": url,
        "RELARIUM_TOKEN_FILE": str(settings.paths.learner_token),
        "RELARIUM_SQL_URL": guest,
    }


def _wait_for_site(site: Service, url: str) -> None:
    with httpx.Client(trust_env=False) as http:
        while site.process.poll() is None:
            with suppress(httpx.TransportError):
                if http.get(f"{url}/healthz").is_success:
                    return
            time.sleep(0.05)
    raise RelariumError(f"The site could not start (status {site.process.returncode}).")


def _announce(settings: Settings, url: str) -> None:
    login = f"-h {settings.sql_host} -P {settings.sql_port} -u {GUEST}"
    print(
        f"\nRelarium is up. Ctrl-C stops it.\n"
        f"  Site       {url}\n"
        f"  Guest SQL  mariadb {login} -p{shlex.quote(settings.guest_password)}\n"
        f"  Data       {settings.paths.root}\n",
        flush=True,
    )
