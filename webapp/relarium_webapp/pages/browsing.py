"""The pages that show live rows."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
