"""A temporary installation of real Firthian processes and, optionally, a Postgres cluster."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2 as httpx
import psutil
import sqlalchemy as sa

from app.admin.accounts import credentials
from app.core.access import OPERATOR
from app.core.app_context import AppContext
from app.db.cooccurrences import COOCCURRENCES
from app.db.corpora import Corpus
from app.runtime.settings import Settings

TIMEOUT_SECONDS = 1200
DIGEST_PATHS = (
    "statistics?format=csv",
    "collocates?node=make&context=L5R5&limit=0&format=csv",
    "collocates?node=time&limit=0&format=csv",
)


def wait_until(condition, description):
    """Poll `condition`; return its first truthy result. HTTP and database errors count as false.

    Raises `TimeoutError` with `description` after `TIMEOUT_SECONDS`.
    """
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.HTTPError, sa.exc.DBAPIError):
            if result := condition():
                return result
        time.sleep(0.1)
    raise TimeoutError(f"Waited {TIMEOUT_SECONDS} s for {description}.")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class ManagedProcess:
    """A restartable subprocess that appends its output to the file `log`."""

    def __init__(self, command, log, **options):
        self._command, self._log, self._options, self._process = command, log, options, None

    def ensure_running(self):
        """Start the process unless it is running."""
        if self._process is None or self._process.poll() is not None:
            with self._log.open("ab") as log:
                self._process = psutil.Popen(self._command, stdout=log, stderr=log, **self._options)

    def kill_process_tree(self):
        """Send SIGKILL to the process and all its descendants."""
        if self._process and self._process.poll() is None:
            self._process.suspend()
            processes = [*self._process.children(recursive=True), self._process]
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()


class Installation(ExitStack):
    """Processes that share one database. All files but the log are under `directory`."""

    def __init__(self, directory, log, *, postgres):
        super().__init__()
        self.directory, self._log, self._services = directory, log, []
        (directory / "tmp").mkdir()
        self.url = f"sqlite:///{directory}/firthian.sqlite"
        self.postgres = self._start_postgres() if postgres else None
        self.app_context = AppContext(Settings(home=directory / "observer", database_url=self.url))
        self.callback(self.app_context.database.engine.dispose)

    def start_firthian(self, home, *arguments):
        """Start and return `firthian` with `arguments`, and the subdirectory `home` as its home."""
        environment = os.environ | {
            "FIRTHIAN_HOME": str(self.directory / home),
            "FIRTHIAN_DATABASE_URL": self.url,
            "FIRTHIAN_PROCESSES": "1",
            "TMPDIR": str(self.directory / "tmp"),
        }
        return self._start_service([sys.executable, "-m", "app.cli", *arguments], env=environment)

    def start_server(self, home, *arguments):
        """Start `firthian serve` on a free port; return the process and an admin's API client."""
        port = find_free_port()
        client = self.create_client(f"http://127.0.0.1:{port}/api/v1", "admin")
        return self.start_firthian(home, "serve", "--port", str(port), *arguments), client

    def create_client(self, base_url, role):
        """Create a user with `role`, and return an HTTP client for `base_url` with their token."""
        new_user = credentials.NewUser(
            name=os.urandom(4).hex(), password=os.urandom(12).hex(), role=role
        )
        user = credentials.add_user(self.app_context, OPERATOR, new_user)
        token = credentials.issue_token(self.app_context, user, credentials.NewToken()).token
        headers = {"authorization": f"Bearer {token}"}
        return self.enter_context(
            httpx.Client(
                base_url=base_url, headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False
            )
        )

    def restart_dead_services(self):
        for service in self._services:
            service.ensure_running()

    def remove_service(self, service):
        """Kill `service`, and exclude it from `restart_dead_services`."""
        self._services.remove(service)
        service.kill_process_tree()

    def compute_corpus_digest(self, client, corpus):
        """Return `corpus`'s co-occurrence row count, and a hash of the rows and `DIGEST_PATHS`."""
        current_revision = sa.select(Corpus.revision_id).filter_by(name=corpus).scalar_subquery()
        revision_column, *columns = COOCCURRENCES.c
        with self.app_context.database.read() as session:
            rows = session.execute(sa.select(*columns).where(revision_column == current_revision))
            lines = sorted(repr(tuple(row)) for row in rows)
        responses = [client.get(f"/corpora/{corpus}/{path}") for path in DIGEST_PATHS]
        revision = client.get(f"/corpora/{corpus}").raise_for_status().json()["revision"]
        texts = [
            response.raise_for_status().text.replace(revision, "").replace(corpus, "")
            for response in responses
        ]
        return len(lines), hashlib.sha256("\n".join(lines + texts).encode()).hexdigest()

    def _start_service(self, command, **options):
        self._services.append(service := ManagedProcess(command, self._log, **options))
        self.callback(service.kill_process_tree)
        service.ensure_running()
        return service

    def _start_postgres(self):
        initdb_path = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb")
        )
        cluster = self.directory / "postgres"
        cluster.mkdir()
        # Postgres refuses to run as root.
        options = {"cwd": cluster, "user": "postgres" if os.getuid() == 0 else None}
        if options["user"]:
            self.directory.chmod(0o755)
            shutil.chown(cluster, "postgres")
        initdb_command = [
            initdb_path,
            "--auth=trust",
            "--encoding=UTF8",
            "--no-sync",
            "-U",
            "postgres",
            "data",
        ]
        subprocess.run(initdb_command, check=True, capture_output=True, **options)
        server_command = [
            Path(initdb_path).with_name("postgres"),
            "-D",
            "data",
            "-h",
            "",
            "-k",
            str(cluster),
        ]
        service = self._start_service([*server_command, "-c", "max_wal_size=256MB"], **options)
        self.url = f"postgresql+psycopg://postgres@/postgres?host={cluster}"
        wait_until(lambda: sa.create_engine(self.url).connect().close() is None, "Postgres")
        return service


def upload_files(client, corpus, files):
    """Upload `files` to `corpus`, retrying until acknowledged, and return the job's URL path."""

    def send_upload():
        parts = [("files", file) for file in files.items()]
        response = client.post(f"/corpora/{corpus}/imports", data={"language": "en"}, files=parts)
        return f"/jobs/{response.raise_for_status().json()['id']}"

    return wait_until(send_upload, "the upload")


def delete_corpus(client, corpus):
    wait_for_job(
        client, f"/jobs/{client.delete(f'/corpora/{corpus}').raise_for_status().json()['id']}"
    )


def wait_for_job(client, job_path):
    """Poll `job_path` and return the finished job. Raises `RuntimeError` if it or a file failed."""
    job = {}

    def has_ended():
        job.update(client.get(job_path).raise_for_status().json())
        return job["state"] not in ("queued", "running")

    wait_until(has_ended, job)
    if job["state"] != "done" or any(
        skipped_file["state"] == "failed" for skipped_file in job["skipped"]
    ):
        raise RuntimeError(f"The job did not succeed: {job}")
    return job
