"""The pages that tell about the site."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
