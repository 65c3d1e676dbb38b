"""The leaderboard, a board's versions, and both as files."""

from urllib.parse import quote

from fastapi import APIRouter, Response

from relarium.standings import Edition, Leaderboard
from relarium_webapp.boards import at_version, editions, find_board
from relarium_webapp.exports import Format, export_board, export_leaderboard
from relarium_webapp.ranking.board import read_standings
from relarium_webapp.ranking.leaderboard import read_leaderboard
from relarium_webapp.site import CurrentSite

router = APIRouter()


@router.get("/leaderboard")
def leaderboard(site: CurrentSite) -> Leaderboard:
    return read_leaderboard(site)


@router.get("/leaderboard.{format}")
def leaderboard_file(site: CurrentSite, format: Format) -> Response:
    return _attachment(export_leaderboard(read_leaderboard(site), format), "leaderboard", format)


@router.get("/boards/{board}/versions")
def versions(site: CurrentSite, board: str) -> list[Edition]:
    return editions(site, find_board(site, board))


@router.get("/boards/{board}/scores.{format}")
def board_file(
    site: CurrentSite, board: str, format: Format, version: str | None = None
) -> Response:
    found = at_version(site, find_board(site, board), version)
    text = export_board(read_standings(site, found), format)
    return _attachment(text, f"{found.name}-{found.version}", format)


def _attachment(text: str, stem: str, form: Format) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(stem, safe='')}.{form}"
    return Response(text, media_type=form.media_type, headers={"Content-Disposition": disposition})
