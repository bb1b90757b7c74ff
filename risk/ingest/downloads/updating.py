"""Brings a stored history up to date. Only missing dates are asked for, and each reply is stored at once."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from risk.core.errors import DataUnavailable, listing
from risk.core.parallel import Progress, run_tasks
from risk.ingest.downloads.services import Service, join_replies
from risk.ingest.downloads.spans import Span
from risk.ingest.downloads.store import Entry, Store
from risk.ingest.downloads.transport import Transport

_REQUESTS_AT_ONCE = 4


def update_history(
    store: Store,
    name: str,
    service: Service,
    wanted: Span,
    transport: Transport,
    base: str,
    refresh: bool = False,
    progress: Progress | None = None,
) -> Entry:
    """Download the `wanted` dates that the store lacks under `name`, newest first. Return all it holds."""

    def ask(request: tuple[Span, str]) -> Entry:
        return transport.retrying(lambda: service.download(transport, base, *request))

    with store.locked(name):
        entry = store.read(name)
        windows = service.windows([wanted] if refresh else wanted.less(entry.spans))[::-1]
        requests = [(window, part) for window in windows for part in service.parts(window)]
        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            replies = run_tasks(ask, requests, pool, progress)
            for window in windows:
                if (newer := join_replies(list(islice(replies, len(service.parts(window)))))).spans:
                    entry = entry.updated(newer)
                    store.write(name, entry)
        except DataUnavailable as error:
            held = store.read(name).spans
            kept = f" The store holds {listing(held)}, which can be used offline." if held else ""
            raise DataUnavailable(f"{error}{kept}") from error
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return entry
