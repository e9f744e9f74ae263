"""`driftset compile`"""

import click


@click.command
@click.option("--serve", "serving", is_flag=True, hidden=True)  # for those that share the work
def compile(serving: bool) -> None:
    """Compile the kernels and cache them, so that no later run has to. For images and CI."""
    from driftset.compilation import PARTS, Compilation, compile_kernels, serve

    if serving:
        serve()
    else:
        Compilation(list(PARTS))
        compile_kernels()
