"""A job that is cancelled, or fails on its input, logs no traceback."""

import subprocess

import httpx2
import spacy

from tests.corpus_builders import build_verb_object
from tests.polling import wait_until
from tests.servers import FIRTHIAN_COMMAND, build_environment, run_server


def run_command(variables, *arguments):
    return subprocess.run(
        [*FIRTHIAN_COMMAND, *arguments], env=variables, capture_output=True, text=True
    )


def wait_for_job(client, job_id, is_reached):
    """Poll the job until `is_reached(job)` is true, and return it."""
    return wait_until(lambda: client.get(f"/jobs/{job_id}").json(), is_reached)


def test_a_missing_tokenizer_package_is_named_without_a_traceback(tmp_path):
    spacy.blank("zh").to_disk(pipeline := tmp_path / "pipeline")
    config_path = pipeline / "config.cfg"
    config_path.write_text(config_path.read_text().replace('"char"', '"jieba"'))
    (text_path := tmp_path / "a.txt").write_text("我们做出了一个艰难的决定。")
    options = ["--language", "zh", "--pipeline", pipeline]
    result = run_command(build_environment(tmp_path / "home"), "import", "zh", text_path, *options)
    assert result.returncode == 1
    assert "pip install jieba" in " ".join(result.stderr.split())
    assert "Traceback" not in result.stderr


def test_a_cancelled_import_logs_no_traceback(tmp_path):
    variables = build_environment(tmp_path / "home")
    with run_server(variables) as (base_url, setup_link, log_lines):
        client = httpx2.Client(base_url=f"{base_url}/api/v1", timeout=120)
        client.post(setup_link, data={"name": "admin", "password": "correct horse"})

        def start_import(name, repeat_count):
            files = {"files": ("a.conllu", build_verb_object("make", "decision", repeat_count))}
            response = client.post(f"/corpora/{name}/imports", data={"language": "en"}, files=files)
            return response.raise_for_status().json()["id"]

        job_id = start_import("large", 100_000)
        wait_for_job(client, job_id, lambda job: job["state"] == "running")
        client.post(f"/jobs/{job_id}/cancel").raise_for_status()
        assert client.get(f"/jobs/{job_id}").json()["state"] == "cancelled"
        wait_for_job(client, start_import("small", 1), lambda job: job["state"] == "done")
    assert "Traceback" not in "".join(log_lines)
