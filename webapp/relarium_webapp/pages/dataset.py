"""The pages of a dataset and of its tasks."""

from fastapi import APIRouter, Request, Response

from relarium.diagrams import Detail
from relarium.records import JobState
from relarium_webapp.datasets import find_titled
from relarium_webapp.jobs.reading import list_jobs
from relarium_webapp.pages import pictures
from relarium_webapp.pages.bibtex import bibtex
from relarium_webapp.pages.formats import segment
from relarium_webapp.pages.render import render
from relarium_webapp.pages.views import dataset_view, task_view
from relarium_webapp.replay import forbid_replay
from relarium_webapp.site import CurrentSite

JOB_ROWS = 50

router = APIRouter(include_in_schema=False)
router.include_router(pictures.router)


@router.get("/dataset/{title}")
def dataset(
    request: Request, site: CurrentSite, title: str, columns: Detail | None = None
) -> Response:
    view = dataset_view(site, title, columns)
    citation = bibtex(view.dataset, f"{request.base_url}dataset/{segment(view.dataset.name)}")
    return render(request, "dataset.html", **vars(view), guest=site.guest, bibtex=citation)


@router.get("/dataset/{title}/task/{name}")
def task(request: Request, site: CurrentSite, title: str, name: str) -> Response:
    found = find_titled(site, title)
    view = task_view(site, found, name)
    jobs = list_jobs(site, view.task.board, JOB_ROWS)
    if any(job.state is JobState.RUNNING for job in jobs):
        forbid_replay(request)
    return render(request, "task.html", dataset=found, view=view, jobs=jobs)
