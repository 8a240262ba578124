from pathlib import Path

from app.runtime.settings import Settings


def test_every_setting_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "server.md").read_text()
    assert not [
        name for name in Settings.model_fields if f"`FIRTHIAN_{name.upper()}`" not in manual
    ]
