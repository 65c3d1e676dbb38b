"""A dataset in the formats of other tools."""

from fastapi import APIRouter

router = APIRouter()
