"""Limits on the corpus text that is served to users who may search it but not export it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network

import numpy as np
import sqlalchemy as sa

from app.core.access import User
from app.core.paging import PageQuery
from app.core.secrets import hash_secret
from app.core.throttle import RateLimitError
from app.corpora.corpus_view import CorpusView
from app.db.accounts import TextQuota
from app.db.base import get_utc_now
from app.index.arrays import Array
from app.index.candidates import Instances
from app.runtime.errors import ForbiddenError

MAX_SPAN_TOKENS = 100
"""The longest hit that is shown, and the context on each side of a line."""
MAX_GROUPED_TOKENS = 200
QUOTA_WINDOW = timedelta(hours=1)
MIN_CHARGE_CHARACTERS = 2_000
"""Each response costs at least this much of the quota, which bounds the request rate."""


@dataclass(frozen=True)
class SearchLimits:
    """A query's row limit is a tenth of the corpus's sentence count, within these bounds."""

    min_rows: int
    max_rows: int
    characters_per_window: int


VISITOR_LIMITS = SearchLimits(min_rows=100, max_rows=1_000, characters_per_window=1_000_000)
ACCOUNT_LIMITS = SearchLimits(min_rows=1_000, max_rows=10_000, characters_per_window=5_000_000)


def get_search_limits(corpus: CorpusView) -> SearchLimits | None:
    """Return None if the user may export the corpus, or if the limits are turned off."""
    if corpus.user.has_permission("curate") or not corpus.app_context.settings.search_limits:
        return None
    return ACCOUNT_LIMITS if corpus.user.id else VISITOR_LIMITS


def limit_rows(corpus: CorpusView, total: int, query: PageQuery) -> tuple[int, str | None]:
    """Return the stop index of a page of rows with corpus text, and a note if the cap set it.

    A stop index of 0 allows all rows.
    """
    if limits := get_search_limits(corpus):
        max_rows = min(max(corpus.info.sentences // 10, limits.min_rows), limits.max_rows)
        if total > max_rows and not 0 < query.stop < max_rows:
            return max_rows, (
                f"Only the first {max_rows:,} of {total:,} rows are given to users who may not "
                "export this corpus. Narrow the search, or draw a sample."
            )
    return query.stop, None


def clip_instances(corpus: CorpusView, instances: Instances) -> Instances:
    """Shorten hits to `MAX_SPAN_TOKENS`, and unmark words that are further than that away."""
    if get_search_limits(corpus) is None:
        return instances
    nodes = instances.nodes
    collocates, markers = (
        np.where(abs(positions - nodes) < MAX_SPAN_TOKENS, positions, -1)
        for positions in (instances.collocates, instances.markers)
    )
    ends = np.minimum(instances.ends, nodes + MAX_SPAN_TOKENS - 1)
    return replace(instances, collocates=collocates, markers=markers, ends=ends)


def check_span_lengths(corpus: CorpusView, starts: Array, ends: Array) -> None:
    """Reject grouping by spans over `MAX_GROUPED_TOKENS` tokens for a user with search limits."""
    if get_search_limits(corpus) and np.any(ends - starts >= MAX_GROUPED_TOKENS):
        raise ForbiddenError(
            "Users who may not export this corpus can group hits of at most "
            f"{MAX_GROUPED_TOKENS} tokens by their words. Search for shorter hits."
        )


def consume_quota(corpus: CorpusView, texts: Iterable[str]) -> None:
    """Count `texts` against the user's quota. Raise `Throttled` if they would exceed it."""
    if (limits := get_search_limits(corpus)) is None:
        return
    client = hash_secret(_identify_client(corpus.user))
    character_count = max(sum(map(len, texts)), MIN_CHARGE_CHARACTERS)
    with corpus.app_context.database.write(lock_name=f"quota {client}") as session:
        quota = session.get(TextQuota, client)
        if quota is None or quota.created_at < get_utc_now() - QUOTA_WINDOW:
            is_expired = TextQuota.created_at < get_utc_now() - 2 * QUOTA_WINDOW
            session.execute(sa.delete(TextQuota).where(is_expired | (TextQuota.client == client)))
            session.add(
                quota := TextQuota(client=client, character_count=0, created_at=get_utc_now())
            )
        quota.character_count += character_count
        if quota.character_count > limits.characters_per_window:
            raise RateLimitError(
                "Users who may not export a corpus can read "
                f"{limits.characters_per_window:,} characters of text in an hour.",
                quota.created_at + QUOTA_WINDOW,
            )


def _identify_client(user: User) -> str:
    """Return the quota key: the user id, the IPv4 address, or an IPv6 address's /64 network."""
    if user.id:
        return f"user {user.id}"
    with suppress(ValueError):
        ip_address = IPv6Address(user.ip_address)
        return str(ip_address.ipv4_mapped or IPv6Network((ip_address, 64), strict=False))
    return user.ip_address
