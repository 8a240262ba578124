"""Schemathesis makes requests from the OpenAPI document, and none may get a server error.

For a longer run, with invalid ones too, set FIRTHIAN_TEST_REQUESTS to the number for each route.
"""

import os
import random
import traceback
from collections import Counter
from functools import partial

import httpx2 as httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

REQUESTS_PER_ROUTE = int(os.environ.get("FIRTHIAN_TEST_REQUESTS", 0))


def send_generated_request(client, request):
    """Send a Schemathesis `request` through `client`, without its cookies and extra headers."""
    arguments = request.as_transport_kwargs(base_url="http://testserver")
    arguments["headers"] = {
        k: v for k, v in arguments["headers"].items() if k.lower() == "content-type"
    }
    del arguments["cookies"]
    if isinstance(arguments.get("data"), str | bytes):
        arguments["content"] = arguments.pop("data")
    if files := arguments.get("files"):
        arguments["files"] = [(name, (part[0], as_bytes(part[1]))) for name, part in files]
    return client.request(**arguments)


def as_bytes(value):
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")


def iter_single_value_requests(client, case, request):
    """Yield a callable per query or JSON value of `request` that sends it with `case`'s values.

    Generated resource names are rejected early, so each value is also sent with existing ones.
    """
    body = request.body if request.media_type == "application/json" else None
    for location, values in {"parameters": request.query, "fields": body}.items():
        for name, value in values.items() if isinstance(values, dict) else ():
            yield partial(case.send_request, client, **{location: {name: value}})


# Postgres is the stricter of the two about integers and text.
@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_no_request_gets_a_server_error(route_cases, application, api):
    schema = schemathesis.openapi.from_dict(application.openapi())
    rng, statuses, failures = random.Random(1), Counter(), {}

    def check_request(case, request):
        single_value_requests = list(iter_single_value_requests(api, case, request))
        sampled_requests = rng.sample(
            single_value_requests, min(len(single_value_requests), 4 if REQUESTS_PER_ROUTE else 1)
        )
        for send in (partial(send_generated_request, api, request), *sampled_requests):
            try:
                statuses[(response := send()).status_code] += 1
                assert response.status_code < 500, response.text
            except httpx.InvalidURL:
                continue
            except Exception as error:
                request_description = f"{case} {send.keywords or request.as_transport_kwargs()}"[
                    :1000
                ]
                stack_trace = "".join(traceback.format_exception(error, limit=-3))
                failures.setdefault(
                    (str(case), type(error)), f"{request_description}\n{stack_trace}"
                )

    hypothesis_settings = settings(
        max_examples=REQUESTS_PER_ROUTE or 2,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for case in (route_case for route_case in route_cases if route_case.route.startswith("/api/")):
        operation = schema[case.route][case.method]
        requests = operation.as_strategy()
        if REQUESTS_PER_ROUTE:
            requests |= operation.as_strategy(schemathesis.GenerationMode.NEGATIVE)

        @hypothesis_settings
        @given(request=requests)
        def fuzz_route(case, request):
            check_request(case, request)

        fuzz_route(case)
    print(dict(statuses))
    assert not failures, "\n".join(failures.values())
    assert statuses[200] > 30 and not statuses[401]
