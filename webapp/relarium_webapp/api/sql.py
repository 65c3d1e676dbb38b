"""The routes that read live rows."""

from fastapi import APIRouter

router = APIRouter()
