import os

from redraft.cli import options as shared
from redraft.cli import terminal


@shared.command(short_help="Make local models faster on this machine.")
@shared.option("--rebuild", help="Build one even if a good one is at hand.")
def setup(rebuild: bool) -> None:
    """Build llama.cpp's llama-server for this machine, which `local` models then run on.

    It needs a C++ compiler and pip, and takes 5 to 10 minutes on 2 cores. $CMAKE_ARGS is passed
    to the build.

    \b
    Examples:
      redraft setup
      CMAKE_ARGS=-DGGML_CUDA=ON redraft setup --rebuild
    """
    from redraft.cli.progress import showing_progress
    from redraft.models.llama import building, programs

    if not rebuild and (program := programs.find()):
        terminal.note(f"Local models already run on {program.path}.")
        return
    with showing_progress() as on_event:
        path = building.build(on_event)
    if os.environ.get(programs.VARIABLE):
        terminal.note(f"Built {path}. Unset {programs.VARIABLE} to use it.")
    else:
        terminal.note(f"Local models now run on {path}.")
