"""What the fork server does once, so that no worker has to."""

import gc

from driftset.cli import worker as command  # noqa: F401
from driftset.compilation import compile_kernels
from driftset.streaming.process import worker  # noqa: F401

compile_kernels()
gc.freeze()
