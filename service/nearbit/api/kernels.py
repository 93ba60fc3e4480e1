"""Routes that score, sketch and compare through kernels."""

from nearbit.api.routing import new_router

router = new_router("kernels")
