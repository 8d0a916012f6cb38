import secrets

from redraft.cli import options as shared
from redraft.cli import terminal


@shared.command(short_help="Browse runs and jobs in a browser.")
@shared.port_option(8001)
@shared.store_option
def view(port: int, store: str | None) -> None:
    """Browse runs and jobs, and review waiting runs, on a page that only you can open.

    \b
    Example:
      redraft view --port 8001
    """
    from redraft.serving.listening import listen, serve_until_stopped
    from redraft.store.runs import Store
    from redraft.viewer.app import viewer

    opened_store = Store(store or None)
    opened, url = listen("127.0.0.1", port)
    token = secrets.token_urlsafe(24)
    terminal.note(f"Showing {opened_store.database.path} at {url}/?token={token}")
    serve_until_stopped(viewer(opened_store, token), opened)
