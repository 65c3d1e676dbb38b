"""Scoring through the HTTP route while pages are fetched, beside pandas and scikit-learn."""

import io
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx
import numpy as np
import pandas as pd
import polars as pl
import typer
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from benchmarks.report import report
from benchmarks.stack import Site
from relarium.client import Client
from relarium.metrics import RESAMPLES
from relarium.task import FOLD, FOLD_COUNT, PREDICTION

DATASET = "scoring"
PAUSE_SECONDS = 0.05


def publish(site: Site, labels: pl.DataFrame) -> None:
    dump = site.folder / f"{DATASET}.sql"
    with dump.open("w") as file:
        file.write("CREATE TABLE items (id int PRIMARY KEY, label int);\n")
        for page in labels.select(pl.format("({},{})", "id", "label")).iter_slices(50_000):
            file.write(f"INSERT INTO items VALUES {','.join(page.to_series())};\n")
    site.run("add", str(dump), "--target", "items.label")


def predictions_for(tested: pl.DataFrame, random: np.random.Generator) -> bytes:
    chance = 1 / (1 + np.exp(0.5 - tested["label"].to_numpy() + random.normal(size=len(tested))))
    columns = {PREDICTION: (chance > 0.5).astype(int), "p_0": 1 - chance, "p_1": chance}
    frame = pl.DataFrame({"id": tested["id"], **columns})
    return frame[random.permutation(len(frame))].write_csv().encode()


def page_seconds(http: httpx.Client) -> float:
    time.sleep(PAUSE_SECONDS)
    started = time.perf_counter()
    http.get(f"/dataset/{DATASET}").raise_for_status()
    return time.perf_counter() - started


def submit_among_pages(
    client: Client, http: httpx.Client, csv: bytes, seed: int
) -> tuple[float, list[float], dict[str, float]]:
    """The seconds until the 201, those of each page fetched meanwhile, and the metrics."""

    def submit() -> tuple[float, dict[str, float]]:
        started = time.perf_counter()
        entry = client.submit(DATASET, csv, model="noisy", seed=seed)
        return time.perf_counter() - started, entry.metrics

    with ThreadPoolExecutor(1) as pool:
        sending, pages = pool.submit(submit), [page_seconds(http)]
        while not sending.done():
            pages.append(page_seconds(http))
    seconds, metrics = sending.result()
    return seconds, pages, metrics


def peer(tested: pl.DataFrame, csv: bytes, resamples: int) -> tuple[float, float, dict[str, float]]:
    """The seconds for the scores alone, those for one resample, and the metrics."""
    answers, random = tested.to_pandas(), np.random.default_rng(0)
    started = time.perf_counter()
    rows = answers.merge(pd.read_csv(io.BytesIO(csv)), on="id", validate="one_to_one")
    truth, given, chance = (rows[name].to_numpy() for name in ("label", PREDICTION, "p_1"))

    def score(chosen: np.ndarray) -> dict[str, float]:
        return {
            "accuracy": accuracy_score(truth[chosen], given[chosen]),
            "macro_f1": f1_score(truth[chosen], given[chosen], average="macro"),
            "auroc": roc_auc_score(truth[chosen], chance[chosen]),
        }

    metrics, scored = score(np.arange(len(rows))), time.perf_counter()
    for _ in range(resamples):
        score(random.integers(len(rows), size=len(rows)))
    return scored - started, (time.perf_counter() - scored) / resamples, metrics


def main(
    rows: Annotated[int, typer.Option(min=2001, help="Tested predictions.")] = 1_000_000,
    repeats: Annotated[int, typer.Option(min=1, help="Submissions to time.")] = 3,
    peer_resamples: Annotated[
        int, typer.Option(min=1, help=f"Resamples to time, and scale up to {RESAMPLES}.")
    ] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """`ratios` says how many times faster the site is than the peer, which needs no HTTP."""
    random, labelled = np.random.default_rng(0), rows * FOLD_COUNT
    labels = pl.DataFrame({"id": np.arange(labelled), "label": random.integers(2, size=labelled)})
    with TemporaryDirectory() as folder, (site := Site(Path(folder))).up():
        publish(site, labels)
        token = site.run("token", "create", "benchmark")
        with Client(site.url, token) as client, httpx.Client(base_url=site.url) as http:
            task = client.task(DATASET)
            folds = pl.read_csv(client.folds(task)).filter(pl.col(FOLD).is_in(task.tested_folds))
            tested = folds.join(labels, on="id", maintain_order="left")
            csv = predictions_for(tested, random)
            idle = [page_seconds(http) for _ in range(10)]
            rounds = [submit_among_pages(client, http, csv, seed) for seed in range(repeats)]
    scores_alone, one_resample, metrics = peer(tested, csv, peer_resamples)
    if any(abs(rounds[0][2][name] - value) > 1e-9 for name, value in metrics.items()):
        raise SystemExit(f"The site gave {rounds[0][2]}, and scikit-learn {metrics}.")
    seconds = statistics.median(taken for taken, _, _ in rounds)
    pages = [page for _, meanwhile, _ in rounds for page in meanwhile]
    bootstrap = scores_alone + RESAMPLES * one_resample
    figures = {
        "predictions": len(tested),
        "file_mb": len(csv) / 1e6,
        "seconds": seconds,
        "slowest_seconds": max(taken for taken, _, _ in rounds),
        "idle_page_ms": 1000 * statistics.median(idle),
        "page_ms": 1000 * statistics.median(pages),
        "slowest_page_ms": 1000 * max(pages),
        "peer_without_intervals_seconds": scores_alone,
        "peer_extrapolated_seconds": bootstrap,
    }
    ratios = {"bootstrap": bootstrap / seconds, "peer_without_intervals": scores_alone / seconds}
    report(figures, ratios, as_json)


if __name__ == "__main__":
    typer.run(main)
