FROM python:3.11-slim-bookworm

# 999 is mysql's id in the MariaDB image, so that all containers can read a secret of mode 0600.
# A new volume takes its owner from the folder over which it is mounted.
ENV RELARIUM_HOME=/var/lib/relarium PYTHONUNBUFFERED=1
# The text model and the compiled kernels outlive the container in this volume.
ENV XDG_CACHE_HOME=$RELARIUM_HOME/cache NUMBA_CACHE_DIR=$RELARIUM_HOME/cache/numba
WORKDIR $RELARIUM_HOME
RUN groupadd --system --gid 999 relarium \
    && useradd --system --uid 999 --gid 999 --home-dir "$RELARIUM_HOME" relarium \
    && install -d -o 999 -g 999 -m 0700 . cache secrets secrets/learner

# Debian drops a package's old version at each update, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY README.md constraints.txt dumps_manifest.csv pyproject.toml /src/
COPY migration/mariadb.cnf /src/migration/
COPY docs /src/docs
COPY relarium /src/relarium
COPY learner/relarium_learner /src/learner/relarium_learner
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[learner,text]"

USER 999:999
ENTRYPOINT ["relarium"]
CMD ["learn", "--watch"]
