"""Makes a failure's message fit for a public page."""

import re
from contextlib import suppress
from pathlib import Path

from relarium.errors import RelariumError
from relarium.records import LONGEST_CAUSE
from relarium.settings import Settings
from relarium.sql.connect import parse_url

_ADDRESS = re.compile(r"\b[\w+]+://\S+")
# In quotes, or bare. A bare one goes on past a space if the next word has a slash too.
_PATH = re.compile(r"""(['"])[~.]*/.*?\1|(?<![\w/])[~.]*/\S+(?: \S+/\S*)*""")


def public_cause(message: str, settings: Settings) -> str:
    secrets = [settings.read_token()]
    if settings.sql_url:
        with suppress(RelariumError):
            secrets.append(parse_url(settings.sql_url.get_secret_value()).password)
    line = _ADDRESS.sub("[address]", message)
    for secret in filter(None, secrets):
        line = line.replace(secret, "[secret]")
    # These are known in full, whatever spaces they hold.
    for folder in (settings.paths.root, Path(settings.text_model), Path.home()):
        if len(folder.parts) > 1 and folder.is_absolute():
            line = line.replace(str(folder), "/folder")
    line = "".join(c if c.isprintable() else " " for c in _PATH.sub("[path]", line))
    return line if len(line) <= LONGEST_CAUSE else line[: LONGEST_CAUSE - 1] + "…"
