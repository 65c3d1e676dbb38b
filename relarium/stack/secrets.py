"""A site's secrets, which are generated once and readable by their owner alone."""

import os
import tempfile
from contextlib import suppress

from relarium.catalogue.tokens import new_secret
from relarium.home import Home


def make_secrets(home: Home) -> None:
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in (home.admin_password, home.site_password, home.learner_token):
        if path.exists():
            continue
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(new_secret())
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # Another command was first, and its secret stands.
                os.link(draft.name, path)
