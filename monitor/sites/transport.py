"""One HTTP exchange, bounded in time and size."""

import contextlib
import socket
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError, NameResolutionError

from monitor import __version__
from monitor.sites.errors import Down, SiteError, Unreadable
from monitor.text import one_line

USER_AGENT = f"boinc-monitor/{__version__}"
MAX_REPLY_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    cookies: dict[str, str]
    body: bytes


class _CuttableAdapter(HTTPAdapter):
    """Keeps a handle on each socket. requests times each read alone, which a drip defeats."""

    def __init__(self) -> None:
        super().__init__()
        self._handle: socket.socket | None = None

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        if "ConnectionCls" not in vars(pool):
            plain = pool.ConnectionCls
            hook = {"_new_conn": lambda connection: self._keep(plain._new_conn(connection))}
            pool.ConnectionCls = type(plain.__name__, (plain,), hook)
        return pool

    def _keep(self, sock: socket.socket) -> socket.socket:
        self._release()
        self._handle = sock.dup()  # TLS takes the original over
        return sock

    def _release(self) -> None:
        if self._handle:
            self._handle.close()

    def cut(self) -> None:
        if self._handle:
            with contextlib.suppress(OSError):
                self._handle.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        super().close()
        self._release()


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Even when told not to follow a redirect, requests would read its body unbounded."""


class Transport:
    """Talks to one site, so it has at most one connection."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._adapter = _CuttableAdapter()
        self._session = _Session()
        self._session.headers.update({"User-Agent": USER_AGENT, "Accept-Language": "en"})
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, self._adapter)

    def exchange(
        self, url: str, cookies: Mapping[str, str], form: Mapping[str, str] | None = None
    ) -> Reply:
        header = "; ".join(f"{name}={value}" for name, value in cookies.items())
        with self._deadline():
            try:
                with self._session.request(
                    "GET" if form is None else "POST",
                    url,
                    data=form,
                    headers={"Cookie": header or None},
                    timeout=self._timeout,
                    allow_redirects=False,
                    stream=True,
                ) as response:
                    given = {cookie.name: cookie.value or "" for cookie in response.cookies}
                    return Reply(response.status_code, response.headers, given, _body(response))
            except (OSError, HTTPError, ValueError) as error:
                # The library's own text names the URL, and so perhaps the key.
                raise self._explain(error) from None
            finally:
                self._session.cookies.clear()

    def cut(self) -> None:
        """Ends the exchange under way, from any thread."""
        self._adapter.cut()

    def close(self) -> None:
        self._session.close()

    @contextlib.contextmanager
    def _deadline(self) -> Iterator[None]:
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.cut()

        timer = threading.Timer(self._timeout, expire)
        timer.daemon = True
        timer.start()
        try:
            yield
        except SiteError:
            if not expired.is_set():
                raise
        finally:
            timer.cancel()
        if expired.is_set():
            raise self._too_slow()

    def _too_slow(self) -> Down:
        return Down(f"The site gave no whole answer within {self._timeout:g} s.")

    def _explain(self, error: Exception) -> SiteError:
        causes = list(_causes(error))
        faults = requests.exceptions
        if isinstance(error, faults.ChunkedEncodingError | faults.ContentDecodingError):
            return Unreadable("The site's reply was cut short or damaged.")
        if isinstance(error, faults.ProxyError):
            return Down("The proxy named in the environment cannot be reached.")
        if isinstance(error, faults.SSLError):
            detail = getattr(causes[-1], "verify_message", None) or getattr(
                causes[-1], "reason", ""
            )
            return Down(f"The TLS connection failed: {one_line(str(detail), 80)}.")
        if any(isinstance(cause, NameResolutionError) for cause in causes):
            return Down("The site's name was not found (DNS). Check url and the network.")
        if any(isinstance(cause, TimeoutError) for cause in causes):
            return self._too_slow()
        reason = getattr(causes[-1], "strerror", None) or "it ended without a reply"
        return Down(f"No connection to the site: {reason}.")


def _body(response: requests.Response) -> bytes:
    body = bytearray()
    for chunk in response.iter_content(64 * 1024):
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Unreadable("The site's reply is larger than 8 MB.")
    return bytes(body)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
