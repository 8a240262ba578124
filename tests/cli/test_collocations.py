import json

import pytest
from typer.testing import CliRunner

from app.cli.commands import collocations


@pytest.mark.parametrize(
    ("command", "view", "expected_text"),
    [
        ("sketch gum take --examples 1", "sketch?node=take&examples=1", "take place"),
        ("sketch gum the", "sketch?node=the", "words near the"),
        ("collocates gum take --tidy", "collocates?node=take&tidy=true", "take place"),
        ("examples gum take place", "collocation?node=take&collocate=place", "take place"),
        ("multiword gum take place", "multiword?node=take&collocate=place", "subjects of take"),
        ("difference gum take make", "difference?node=take&other=make", "objects of take/make"),
        ("thesaurus gum good", "thesaurus?node=good", "similarity"),
    ],
)
def test_command_output_equals_the_api_response(
    command, view, expected_text, treebanks, treebank_api, monkeypatch
):
    monkeypatch.setattr(collocations, "open_app_context", lambda: treebanks)

    def run_command(*extra_arguments):
        return (
            CliRunner().invoke(collocations.commands, [*command.split(), *extra_arguments]).stdout
        )

    assert (
        json.loads(run_command("--format", "json"))
        == treebank_api.get(f"/corpora/gum/{view}").json()
    )
    assert expected_text in run_command()
