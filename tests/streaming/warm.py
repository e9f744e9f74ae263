"""What the fork server does once, so that no worker has to."""

import gc

from driftset import pipeline
from driftset.cli import worker as command  # noqa: F401
from driftset.genetic import search
from driftset.streaming.process import worker  # noqa: F401

pipeline.compile_kernels()
search.compile_kernels()
gc.freeze()
