"""`driftset compile`"""

import click


@click.command
def compile() -> None:
    """Compile the kernels and cache them, so that no later run has to. For images and CI."""
    from driftset import pipeline
    from driftset.genetic import search
    from driftset.mining import rules
    from driftset.streaming.miner.flat import related

    for part in (pipeline, search, rules, related):
        part.compile_kernels()
