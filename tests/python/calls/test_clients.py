"""The real clients, against a service that fails in each way."""

import email.utils
import json
import random
import subprocess
import sys
import time
import urllib.request

import pytest

import pennon
from support.rivals import assert_no_orphans
from support.service import CUT, DROP, HANG, STREAM
from support.tables import judged, numbers

PATIENCE = 3


def with_urllib(url):
    def label(id):
        request = urllib.request.Request(url, json.dumps({"model": id}).encode())
        with urllib.request.urlopen(request, timeout=PATIENCE) as response:
            return json.load(response)["id"]

    return label


def with_requests(url):
    import requests

    def label(id):
        response = requests.post(url, json={"model": id}, timeout=PATIENCE)
        response.raise_for_status()
        return response.json()["id"]

    return label


def with_httpx(url):
    import httpx

    client = httpx.AsyncClient(timeout=PATIENCE)

    async def label(id):
        return (await client.post(url, json={"model": id})).raise_for_status().json()["id"]

    return label


def with_aiohttp(url):
    import aiohttp

    async def label(id):
        options = {"timeout": aiohttp.ClientTimeout(PATIENCE), "raise_for_status": True}
        async with aiohttp.request("POST", url, json={"model": id}, **options) as response:
            return (await response.json())["id"]

    return label


def with_openai(url):
    import openai

    client = openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0, timeout=PATIENCE)
    completions = client.chat.completions

    async def label(id):
        return (await completions.create(model=str(id), messages=[])).id

    return label


def with_anthropic(url):
    import anthropic

    client = anthropic.Anthropic(base_url=url, api_key="none", max_retries=0, timeout=PATIENCE)
    return lambda id: {"label": client.messages.create(model=str(id), messages=[], max_tokens=1).id}


CLIENTS = [with_urllib, with_requests, with_httpx, with_aiohttp, with_openai, with_anthropic]


def label(uri, service, client=with_urllib, **options):
    options = {"on_error": "skip", "concurrency": 16, **options}
    return pennon.add_columns(uri, transform=pennon.per_row(client(service.url)), **options)


@pytest.mark.parametrize("client", CLIENTS)
def test_passing_failures_are_retried_and_others_are_the_rows(uri, service, client):
    passing = [408, 429, 500, 503, 529, HANG, DROP, CUT]
    faults = dict(enumerate([*passing, 400, 404]))
    service.fault = lambda row, nth: faults.get(row) if nth == 1 else None
    numbers(uri, 12)
    result = label(uri, service, client)
    assert judged(uri)["label"] == [None if i in (8, 9) else f"label {i}" for i in range(12)]
    assert (result.rows_failed, result.retries) == (2, sum(service.requests.values()) - 12)
    assert result.retries >= len(passing)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_refused_connection_fails_no_row(uri, service, client):
    numbers(uri, 12)
    service.shutdown()
    service.server_close()
    with pytest.raises(Exception, match="try 1, the last that retries allows"):
        label(uri, service, client, retries=0)
    assert pennon.dataset(uri).version == 1


@pytest.mark.parametrize("client", CLIENTS)
def test_the_wait_that_a_service_asks_for_is_seen(uri, service, client):
    numbers(uri, 1)
    service.fault = lambda row, nth: (429, {"Retry-After": "86400"})
    with pytest.raises(Exception, match="a wait of more than an hour"):
        label(uri, service, client)
    assert service.requests == {0: 1}


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
def test_no_retry_comes_sooner_than_was_asked(uri, service, header):
    times = []

    def fault(row, nth):
        times.append(time.time())
        asked = {
            "seconds": {"Retry-After": "1"},
            "milliseconds": {"retry-after-ms": "1000"},
            "date": {"Retry-After": email.utils.formatdate(time.time() + 2, usegmt=True)},
        }
        return (429, asked[header]) if nth == 1 else None

    service.fault = fault
    numbers(uri, 1)
    assert label(uri, service).retries == 1
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_an_outage_inside_a_stream_fails_no_row(uri, service, vendor):
    import anthropic
    import openai

    options = {"base_url": service.url, "api_key": "none", "max_retries": 0}
    create = {
        "openai": openai.OpenAI(**options).chat.completions.create,
        "anthropic": anthropic.Anthropic(**options).messages.create,
    }[vendor]

    def streamed(id):
        return len(list(create(model=str(id), messages=[], max_tokens=1, stream=True)))

    numbers(uri, 1)
    service.fault = lambda row, nth: STREAM if nth == 1 else None
    assert label(uri, service, lambda url: streamed).retries == 1


def test_a_key_that_expires_fails_no_row(uri, service):
    numbers(uri)
    service.fault = lambda row, nth: 401 if row >= 50 else None
    with pytest.raises(OSError, match="401"):
        label(uri, service)
    assert max(service.requests.values()) == 1


def test_no_client_is_imported():
    clients = {"requests", "httpx", "aiohttp", "openai", "anthropic"}
    code = f"import pennon, sys; sys.exit(bool({clients} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("client", [with_urllib, with_httpx])
def test_throttling_hangs_and_an_outage_cost_no_answer_twice(uri, service, client):
    rng, down = random.Random(0), True
    throttled = set(rng.sample(range(600), 30))

    def fault(row, nth):
        if down and service.answered.total() >= 350:
            return 503
        return None if nth > 1 else HANG if row % 150 == 7 else 429 if row in throttled else None

    service.fault = fault
    numbers(uri, 600, 250)
    job = {"job_id": "job", "transform_version": "1", "concurrency": 24, "retries": 2}
    with pytest.raises(Exception, match="503"):
        label(uri, service, client, **job)
    assert pennon.list_jobs(uri)[0].rows_done == 350
    assert service.requests.total() <= 350 + len(throttled) + 4 + 3 * 24
    down = False
    result = label(uri, service, client, **job)
    assert (result.rows_updated, result.rows_failed) == (600, 0)
    assert judged(uri)["label"] == [f"label {i}" for i in range(600)]
    assert service.answered == dict.fromkeys(range(600), 1)
    assert_no_orphans(uri, ["job"])
