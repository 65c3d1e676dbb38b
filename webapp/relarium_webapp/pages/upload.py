"""Takes the upload form of a task's page."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData, UploadFile

from relarium.errors import RelariumError
from relarium_webapp.api.access import identify
from relarium_webapp.api.transfer import received_form
from relarium_webapp.boards import find_board
from relarium_webapp.claims import read_claim
from relarium_webapp.site import CurrentSite, Site
from relarium_webapp.submissions import submit_predictions

router = APIRouter(include_in_schema=False)


@router.post("/upload/{board}")
async def upload(request: Request, site: CurrentSite, board: str) -> Response:
    async with received_form(request, site.settings.max_upload_mb) as form:
        number = await to_thread.run_sync(_submit, site, board, form, limiter=site.scorers)
    return RedirectResponse(f"{request.base_url.path}entry/{number}", status_code=303)


def _submit(site: Site, name: str, form: FormData) -> int:
    filled = {k: text for k, v in form.items() if isinstance(v, str) and (text := v.strip())}
    author = identify(site, filled.pop("token", ""))
    claim = read_claim({**filled, "links": filled.get("links", "").split()})
    board = find_board(site, name)
    board.admit(claim.version)
    if not (isinstance(file := form.get("predictions"), UploadFile) and file.size):
        raise RelariumError("The form holds no predictions. Go back, and choose a file.")
    return submit_predictions(site, board, author, claim, file.file)
