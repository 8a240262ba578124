"""Commands that run the server, the worker and the demo."""

import gc
import signal
import socket
from contextlib import nullcontext
from typing import Annotated

import typer
lazy import uvicorn

from app.cli.terminal import open_app_context, print_status, wait_for_job
from app.runtime.errors import InvalidInputError
from app.worker.supervisor import supervise_worker
lazy from app.admin.accounts.one_time_links import issue_setup_link, issue_sign_in_link
lazy from app.admin.demo import DEMO_CORPUS, DEMO_USER, set_up_demo
lazy from app.admin.health import read_health_snapshot
lazy from app.admin.warmup import start_warmup
lazy from app.core.app_context import AppContext
lazy from app.core.urls import build_url
lazy from app.runtime.settings import Settings
lazy from app.web.application import create_application
lazy from app.worker.dispatch import run_worker

commands = typer.Typer()

HostOption = Annotated[str, typer.Option(help="The default serves this machine only.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@commands.command("serve")
def run_server(
    host: HostOption = "127.0.0.1",
    port: PortOption = 8000,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the server.")] = True,
    link: Annotated[
        bool, typer.Option(help="While there is no admin, print a link that makes one.")
    ] = True,
) -> None:
    """Serve the pages and the REST API."""

    app_context = AppContext(_load_logging_settings())
    listener, base_url = _bind_listener(host, port)
    base_url = (app_context.settings.url or base_url).rstrip("/")
    with supervise_worker(app_context.settings) if worker else nullcontext():
        wait_for_warmup = start_warmup(app_context)
        server = _create_server(app_context)
        wait_for_warmup()
        print_status(f"Firthian is at {base_url}")
        if link and (secret := issue_setup_link(app_context)):
            setup_url = base_url + build_url("links", secret)
            print_status(f"Open this link, which works once, to make the first admin: {setup_url}")
        server.run([listener])


@commands.command("demo")
def run_demo(host: HostOption = "127.0.0.1", port: PortOption = 8000) -> None:
    """Import the State of the Union addresses since 1946, and serve them."""

    app_context = open_app_context()
    listener, base_url = _bind_listener(host, port)
    with supervise_worker(app_context.settings) as check_worker:
        wait_for_warmup = start_warmup(app_context)
        for job in set_up_demo(app_context):
            for skipped in wait_for_job(app_context, job, check_worker).skipped[:1]:
                raise InvalidInputError(skipped.cause)
        server = _create_server(app_context)
        wait_for_warmup()
        sketch_url = build_url("corpora", DEMO_CORPUS, "sketch", node="effort", pos="NOUN")
        link = build_url("links", issue_sign_in_link(app_context, DEMO_USER), next=sketch_url)
        print_status(f"Open this link, which signs you in once: {base_url}{link}")
        server.run([listener])


@commands.command("worker")
def run_worker_command() -> None:
    """Run jobs, with no server."""

    _restore_gc_threshold()
    run_worker(_load_logging_settings(), signal.SIGTERM, signal.SIGINT)


@commands.command("health")
def check_worker_health() -> None:
    """Fail unless the database answers and a worker on this machine is alive."""

    hostname_prefix = f"{socket.gethostname()}-"
    if not (
        workers := [
            name
            for name in read_health_snapshot(open_app_context()).workers
            if name.startswith(hostname_prefix)
        ]
    ):
        raise InvalidInputError("No worker on this machine has reported to the database lately.")
    print(*workers, sep="\n")


def _restore_gc_threshold() -> None:
    """Lower the GC threshold again: in a long-running process, a cycle may retain large arrays."""
    gc.freeze()
    gc.set_threshold(700)


def _load_logging_settings() -> Settings:
    """Return the settings, with `log_level` defaulting to "info"."""

    return Settings(log_level=Settings().log_level or "info")


def _bind_listener(host: str, port: int) -> tuple[socket.socket, str]:
    """Return a listening socket and its base URL.

    Binding before startup makes a busy port fail at once, and a printed link always connect.
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot serve on {host}, port {port}: {error}. Try --port."
        ) from error
    # Accepted sockets inherit TCP_NODELAY. Without it, a body waits 40 ms for the headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url_host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return listener, f"http://{url_host}:{listener.getsockname()[1]}"


def _create_server(app_context: AppContext) -> uvicorn.Server:

    config = uvicorn.Config(
        create_application(app_context),
        log_config=None,
        log_level="warning",
        # Uvicorn's access log would hold the secrets of one-time links.
        access_log=False,
        forwarded_allow_ips=app_context.settings.trusted_proxies,
        server_header=False,
        # Longer than proxies keep an idle connection, so that none is closed under a request.
        timeout_keep_alive=130,
        timeout_graceful_shutdown=8,
    )
    _restore_gc_threshold()
    return uvicorn.Server(config)
