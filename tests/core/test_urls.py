"""URLs keep users' text inside one path segment or one parameter value."""

from app.core.urls import append_parameters, build_api_url, build_url, replace_view, to_page_url


def test_segments_and_values_are_quoted():
    url = build_url("corpora", "a/b c", node="x&y=é", pos=None, then=["1 2", "?"], limit=0)
    assert url == "/corpora/a%2Fb%20c?node=x%26y%3D%C3%A9&then=1+2&then=%3F&limit=0"


def test_equal_values_of_different_types_keep_their_spelling():
    assert build_url("a", n=[1, True, 1.0]) == "/a?n=1&n=True&n=1.0"


def test_an_api_url_converts_to_its_page_url():
    assert build_api_url("lists", 3, word="/api/v1") == "/api/v1/lists/3?word=%2Fapi%2Fv1"
    assert to_page_url(build_api_url("lists", 3, word="a")) == "/lists/3?word=a"


def test_parameters_are_appended_with_or_without_a_query():
    assert append_parameters("/a", url="b c") == "/a?url=b+c"
    assert append_parameters("/a?b=1", c=2, d=None) == "/a?b=1&c=2"
    assert append_parameters("/a?b=1", c=None) == "/a?b=1"


def test_only_the_named_view_is_replaced():
    url = build_url("corpora", "lines", "lines", node="/lines?")
    assert replace_view(url, "lines", "evidence") == "/corpora/lines/evidence?node=%2Flines%3F"
    assert replace_view("/multiword-lines?a=1", "lines", "evidence") == "/multiword-lines?a=1"
