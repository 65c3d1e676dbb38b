name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The system that the project is tested on. Ubuntu has Chromium only as a snap.
    container: python:3.11-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: make test

  containers:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: docker compose build
      - run: docker compose up --detach
      - name: The site serves a starter dataset, and the learner scores it
        run: |
          board=http://127.0.0.1:8000/api/v1/datasets/starter_tpch/tasks/main/scores
          timeout 900 sh -c "until curl -fsS $board | grep -q reproduced; do sleep 5; done"
      - if: failure()
        run: docker compose logs
      - if: always()
        run: docker compose down --volumes
