"""`driftset compile`"""

import click


@click.command
@click.option("--part", hidden=True)  # for the processes that share the work
def compile(part: str | None) -> None:
    """Compile the kernels and cache them, so that no later run has to. For images and CI."""
    from driftset.compilation import PARTS, compile_kernels, prepare

    if part:
        compile_kernels([part])
    else:
        prepare(list(PARTS))
