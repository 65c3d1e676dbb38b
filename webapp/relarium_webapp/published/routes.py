"""The routes of a task's published scores."""

from fastapi import APIRouter

from relarium_webapp.boards import find_board, find_task_board
from relarium_webapp.datasets import find_dataset
from relarium_webapp.published.records import Published
from relarium_webapp.published.selection import published_for
from relarium_webapp.site import CurrentSite

router = APIRouter()


@router.get("/datasets/{name}/tasks/{task}/published")
def published(site: CurrentSite, name: str, task: str) -> Published:
    """Scores from the literature for the task's current version. They are never ranked."""
    return published_for(find_dataset(site, name), find_task_board(site, name, task).task)


@router.get("/boards/{board}/published")
def published_beside_board(site: CurrentSite, board: str) -> Published:
    task = find_board(site, board).task
    return published_for(find_dataset(site, task.dataset), task)
