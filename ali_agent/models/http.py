"""HTTP with a deadline and a size limit on the whole reply, and with no retries or cookies of its own."""

import json
import os
import ssl
import time
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx

from ali_agent import __version__
from ali_agent.errors import InputError, ModelError
from ali_agent.models.credentials import expand
from ali_agent.models.faults import TimedOut, TransientFault, Unreachable, excerpt
from ali_agent.models.json_data import TooDeep, parse_json
from ali_agent.models.service_errors import failure_in, from_failure, from_response

_LARGEST_BODY = 32 * 2**20
CHECK_SECONDS = 10.0


class Answer(NamedTuple):
    response: Any  # For its status, headers and cookies.
    text: str

    @property
    def media_type(self) -> str:
        return str(self.response.headers.get("content-type", "")).partition(";")[0].strip().lower()

    def raise_for_status(self) -> None:
        if self.response.status_code >= 300:
            try:
                body = parse_json(self.text)
            except (ValueError, TooDeep):
                body = self.text
            raise from_response(self.response.status_code, body, self.response.headers)

    def body(self) -> Any:
        """The decoded JSON, or else the text, of a success. Anything else raises the fault that it is."""
        self.raise_for_status()
        opening, is_json = self.text.lstrip()[:14].lower(), self.media_type.endswith("json")
        if opening.startswith(("<!doctype html", "<html")):
            raise TransientFault(f"It answered with a web page: {excerpt(self.text)}")
        try:
            body = parse_json(self.text)
        except ValueError:
            if is_json and opening.startswith(("{", "[")):
                raise TransientFault(f"The reply is broken JSON: {excerpt(self.text)}") from None
            return self.text
        if isinstance(body, dict) and (failure := failure_in(body)):
            raise from_failure(failure, self.response.headers)
        return body if is_json or isinstance(body, dict | list | str) else self.text


class Http:
    """One server, whose address may hold `${NAME}`. Messages show the address as it was written."""

    def __init__(self, address: str, headers: Mapping[str, str], timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self._url = web_address(address)
        self.headers = httpx.Headers(
            {"User-Agent": f"ali-agent/{__version__}", "Accept": "*/*", "Content-Type": "application/json"}
        )
        self.headers.update(headers)
        if self._url.userinfo:
            login = b64encode(f"{self._url.username}:{self._url.password}".encode())
            self.headers["Authorization"] = f"Basic {login.decode()}"
        self._proxy = _proxy_for(self._url)
        # A connection for each call in flight: one shared pool polls all its sockets on every request. They
        # are bare transports, since httpx's client doubles the CPU of a call and shares cookies among calls.
        self._idle: list[httpx.HTTPTransport] = []

    def url(self, path: str = "") -> httpx.URL:
        return self._url.copy_with(path=self._url.path.rstrip("/") + path) if path else self._url

    def post(self, url: httpx.URL, payload: Any) -> Any:
        """The body of a successful reply to some JSON. Anything else raises the fault that it stands for."""
        content = json.dumps(payload).encode()
        return self.send(httpx.Request("POST", url, headers=self.headers, content=content)).body()

    def probe(self, method: str, url: httpx.URL) -> Answer | None:
        """Raise InputError if nothing listens. None means that something does, but gave no answer."""
        try:
            request = httpx.Request(method, url, headers=self.headers)
            return self.send(request, min(self._timeout, CHECK_SECONDS))
        except Unreachable as error:
            raise InputError(str(error)) from None
        except TransientFault:
            return None

    def send(
        self, request: httpx.Request, timeout: float | None = None, received: bytearray | None = None
    ) -> Answer:
        """The body goes into `received` as it comes, so a caller has its start even if it breaks off."""
        data = bytearray() if received is None else received
        timeout = timeout or self._timeout
        deadline = time.monotonic() + timeout
        request.extensions["timeout"] = httpx.Timeout(timeout).as_dict()
        try:
            transport = self._idle.pop()
        except IndexError:
            transport = httpx.HTTPTransport(verify=certificates(), proxy=self._proxy)
        try:
            response = transport.handle_request(request)
            response.request = request
            return read(response, data, deadline, timeout)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise not_connected(self._address, str(error)) from None
        except httpx.TimeoutException:
            raise TimedOut(timeout) from None
        except httpx.RequestError as error:
            raise broken(str(error)) from None
        finally:
            self._idle.append(transport)


def web_address(address: str) -> httpx.URL:
    try:
        url = httpx.URL(expand(address.strip()))
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"{address} is no web address. Write it like http://localhost:8000/v1.")
    return url


def not_connected(address: str, reason: str) -> Exception:
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        return InputError(
            f"The certificate of {address} is not trusted ({excerpt(reason)}). To trust it, set "
            "SSL_CERT_FILE to a PEM file that holds it or the authority that signed it."
        )
    fix = "Try http:// in place of https://" if "[SSL" in reason else "Start the server"
    return Unreachable(f"Nothing answers at {address} ({excerpt(reason)}). {fix}, or correct its address.")


def broken(reason: str) -> TransientFault:
    return TransientFault(f"The connection broke: {excerpt(reason)}")


def read(response: Any, data: bytearray, deadline: float, timeout: float) -> Answer:
    """A whole response of httpx, or of the httpx2 that OpenAI's SDK uses. It is read into `data`."""
    try:
        for chunk in response.iter_bytes():
            data += chunk
            if time.monotonic() > deadline:
                raise TimedOut(timeout)
            if len(data) > _LARGEST_BODY:
                raise ModelError(f"The reply is larger than {_LARGEST_BODY >> 20} MB.")
    finally:
        response.close()
    return Answer(response, data.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff"))


def certificates() -> ssl.SSLContext:
    return _certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


def _proxy_for(url: httpx.URL) -> str | None:
    """The proxy that HTTPS_PROXY and its kin name, unless NO_PROXY leaves this server out."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()) or proxy_bypass(url.host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    """httpx reads the two variables itself. They are arguments so that the cache follows them."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise InputError(f"The certificates in {file or folder} cannot be read ({error}).") from None
