"""The Pages tab."""

from fastapi import APIRouter

router = APIRouter()
