# The service of `relarium up`, as containers. docs/containers.md lists the variables.

x-relarium: &relarium
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-migration-image: &migration-image
  context: .
  dockerfile: migration/Dockerfile

services:
  # Generates the secrets, before MariaDB needs its own.
  init:
    <<: *relarium
    build: *migration-image
    command: [init]
    network_mode: none
    volumes:
      - admin-secret:/var/lib/relarium/secrets/admin
      - site-secret:/var/lib/relarium/secrets/site
      - learner-secret:/var/lib/relarium/secrets/learner

  db:
    image: mariadb:10.11.19
    user: "999:999"
    restart: unless-stopped
    stop_grace_period: 2m
    depends_on:
      init: {condition: service_completed_successfully}
    environment:
      MARIADB_ROOT_PASSWORD_FILE: /var/lib/relarium/secrets/admin/password
    ports:
      - "${RELARIUM_SQL_BIND:-127.0.0.1}:${RELARIUM_SQL_PORT:-3307}:3306"
    volumes:
      - ./migration/mariadb.cnf:/etc/mysql/conf.d/relarium.cnf:ro
      - admin-secret:/var/lib/relarium/secrets/admin:ro
      - mariadb:/var/lib/mysql
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 5s
      timeout: 5s
      retries: 12
      start_period: 5m

  # Makes the catalogue and the accounts, publishes the starter datasets, and exits.
  migration:
    <<: *relarium
    build: *migration-image
    command: [migrate, --starters]
    depends_on:
      db: {condition: service_healthy}
    environment:
      RELARIUM_DB_HOST: db
      RELARIUM_GUEST_PASSWORD: ${RELARIUM_GUEST_PASSWORD:-ctu-relational}
      RELARIUM_GUEST_QUERY_SECONDS: ${RELARIUM_GUEST_QUERY_SECONDS:-60}
    volumes:
      - admin-secret:/var/lib/relarium/secrets/admin:ro
      - site-secret:/var/lib/relarium/secrets/site:ro
      - learner-secret:/var/lib/relarium/secrets/learner:ro
      - files:/var/lib/relarium/files
      # Migrations that run at the same time meet each other's locks here.
      - run:/var/lib/relarium/run
      - work:/var/lib/relarium/work

  webapp:
    <<: *relarium
    build:
      context: .
      dockerfile: webapp/Dockerfile
    command: [serve]
    restart: unless-stopped
    depends_on:
      db: {condition: service_healthy}
      migration: {condition: service_completed_successfully}
    environment:
      RELARIUM_DB_HOST: db
      RELARIUM_HOST: 0.0.0.0
      RELARIUM_WORKERS: ${RELARIUM_WORKERS:-1}
      RELARIUM_PUBLIC_URL: ${RELARIUM_PUBLIC_URL:-}
      RELARIUM_QUERY_SECONDS: ${RELARIUM_QUERY_SECONDS:-5}
      RELARIUM_QUERY_ROWS: ${RELARIUM_QUERY_ROWS:-10000}
      RELARIUM_QUERY_MB: ${RELARIUM_QUERY_MB:-8}
      RELARIUM_MAX_UPLOAD_MB: ${RELARIUM_MAX_UPLOAD_MB:-256}
      RELARIUM_MAX_UNPACKED_MB: ${RELARIUM_MAX_UNPACKED_MB:-512}
      RELARIUM_MAX_ENTRIES_PER_HOUR: ${RELARIUM_MAX_ENTRIES_PER_HOUR:-5000}
      RELARIUM_SQL_HOST: ${RELARIUM_SQL_HOST:-127.0.0.1}
      RELARIUM_SQL_PORT: ${RELARIUM_SQL_PORT:-3307}
      RELARIUM_GUEST_PASSWORD: ${RELARIUM_GUEST_PASSWORD:-ctu-relational}
    ports:
      - "${RELARIUM_BIND:-127.0.0.1}:${RELARIUM_PORT:-8000}:8000"
    volumes:
      - site-secret:/var/lib/relarium/secrets/site:ro
      - files:/var/lib/relarium/files
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/healthz", trust_env=False).raise_for_status()
      interval: 10s
      timeout: 10s
      retries: 3
      start_period: 1m

  learner:
    <<: *relarium
    build:
      context: .
      dockerfile: learner/Dockerfile
    command: [learn, --watch]
    restart: unless-stopped
    depends_on:
      webapp: {condition: service_healthy}
    environment:
      RELARIUM_URL: http://webapp:8000
      RELARIUM_TOKEN_FILE: /var/lib/relarium/secrets/learner/token
      RELARIUM_SQL_URL: mysql://guest:${RELARIUM_GUEST_PASSWORD:-ctu-relational}@db:3306
    volumes:
      - learner-secret:/var/lib/relarium/secrets/learner:ro
      - learner-cache:/var/lib/relarium/cache

volumes:
  admin-secret:
  site-secret:
  learner-secret:
  learner-cache:
  mariadb:
  files:
  run:
  work:
