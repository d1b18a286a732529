import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import arcspan
from arcspan.cli import serve
from arcspan.formats.jsonl import format_jsonl

TEXT = "Carol eats chips with a fork."
JSON = {"Content-Type": "application/json"}
STONES = "N -> N N [0.4] | 'stone' [0.6]"
ROW = "{}\tword\t_\t_\t_\t_\t{}\t_\t_\t_\n"


def test_the_reply_is_the_parsers(server, parser):
    document = parser(f"{TEXT} It won't rain.")
    reply = server.post("/parse", text=f"{TEXT} It won't rain.").json
    assert reply == {"sentences": [json.loads(format_jsonl(sentence)) for sentence in document]}
    assert server.post("/parse", text=TEXT, output="conllu", offsets=True).text == parser(TEXT).to_conllu(offsets=True)
    assert server.post("/parse", text=" ").json == server.post("/parse", words=[]).json == {"sentences": []}


def test_k_best_fits_the_openapi_description(server):
    from arcspan.server.api import Analyses

    best = Analyses.model_validate(server.post("/parse", text=TEXT, k_best=3, confidence=True).json).sentences
    assert [one.rank for one in best] == [1, 2, 3] and best[0].log_prob > best[2].log_prob and best[0].confidence
    described = server.send("/openapi.json").json
    assert {"/parse", "/convert", "/grammar", "/process", "/models"} <= described["paths"].keys()
    assert "Analysis" in described["components"]["schemas"]


def test_markup_stays_text(server):
    words = ["if", "p", "<", "q", "&", "r", "<script>", "50%", "\\", "$"]
    svg = server.post("/parse", words=[words], output="svg")
    assert set(words) <= {node.text for node in ElementTree.fromstring(svg.text).iter()}
    assert "default-src 'self'" in svg.getheader("content-security-policy")
    assert "<script" not in server.post("/parse", words=[words], output="html").text
    assert [word["form"] for word in server.post("/parse", words=[words]).json["sentences"][0]["words"]] == words


def test_clients_at_once_each_get_their_own_answer(server, parser):
    cycle = {"text": ROW.format(1, 2) + ROW.format(2, 1), "format": "conllu", "keep": ["head"]}
    requests = [
        {"text": f"Cat number {n} sat.", "output": "conllu", "k_best": n % 3 or None} if n % 7 else cycle
        for n in range(100)
    ]
    with ThreadPoolExecutor(16) as pool:
        for request, reply in zip(requests, pool.map(lambda request: server.post("/parse", **request), requests)):
            if request is cycle:
                assert reply.status == 400 and "cycle" in reply.json["error"]
            else:
                assert reply.text == parser(request["text"], k_best=request["k_best"]).to_conllu()


def test_waiting_requests_become_one_batch(parser, monkeypatch):
    pytest.importorskip("fastapi")
    from arcspan.server.api import ParseRequest
    from arcspan.server.parsing import Parsing
    from arcspan.server.settings import Settings

    parsing, sizes, pipe = Parsing(parser, Settings()), [], parser.pipe
    monkeypatch.setattr(parser, "pipe", lambda inputs, **options: sizes.append(len(inputs)) or pipe(inputs, **options))

    async def ten_at_once():
        await asyncio.gather(*(parsing.run(ParseRequest(text=TEXT), 50) for _ in range(10)))

    asyncio.run(ten_at_once())
    parsing.stop()
    assert sizes == [10]


def test_a_heavy_request_does_not_hold_up_light_ones(server, parser):
    text = f"{TEXT}\n\n" * 1000
    with ThreadPoolExecutor(1) as pool:
        heavy = pool.submit(server.post, "/parse", text=text, output="conllu")
        answered = [server.post("/parse", text=TEXT).status for _ in range(10)]
        assert answered == [200] * 10 and not heavy.done()
        assert heavy.result().text == parser(text).to_conllu()


@pytest.mark.parametrize(
    "path, fields, status, cause",
    [
        ("/parse", {}, 422, "either text or words"),
        ("/parse", {"text": TEXT, "kbest": 2}, 422, "kbest"),
        ("/parse", {"text": TEXT, "k_best": 101}, 422, "k_best"),
        ("/parse", {"words": ["flat", "list"]}, 422, "words.0"),
        ("/parse", {"words": [["a\tb"]]}, 400, "word 1"),
        ("/parse", {"text": "1\tonly two\n", "format": "conllu"}, 400, "line 1"),
        ("/parse", {"words": [["a"] * 2001]}, 413, "2,000"),
        ("/parse", {"text": "a b c d e f\n" * 1000, "format": "tokens", "k_best": 100}, 413, "500,000"),
        ("/convert", {"text": "(S a b c)\n" * 7000, "format": "ptb", "output": "html"}, 413, "20,000"),
        ("/convert", {"text": ROW.format(1, 0), "output": "ptb"}, 400, "no constituency tree"),
        ("/grammar", {"grammar": "S -> 'tea' [0.5] | 'milk' [0.3]", "text": "tea"}, 400, "0.8"),
        ("/grammar", {"grammar": STONES, "text": "stone " * 61}, 413, "60 words"),
        ("/grammar", {"grammar": "#" * 100_001, "text": ""}, 422, "grammar"),
        ("/grammar", {"grammar": STONES, "text": "\ud800"}, 422, "text"),
        ("/nowhere", {}, 404, "Not Found"),
    ],
)
def test_errors_name_the_cause(server, path, fields, status, cause):
    reply = server.post(path, **fields)
    assert reply.status == status and cause in reply.json["error"]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff\xfe\xfd", b"[" * 50_000, rb'{"text": "\ud800"}', rb'{"\ud800": 1}'], ids=range(7)
)
@pytest.mark.parametrize("headers", [JSON, {}])
def test_a_broken_body_is_the_clients_error(server, body, headers):
    reply = server.send("/parse", body, headers)
    assert reply.status in (400, 422) and reply.json["error"]


PIECES = [
    "(S",
    ")",
    " ",
    "a",
    "'a'",
    "S -> ",
    "S",
    "|",
    "[1]",
    "\n",
    "\t",
    "#",
    "\0",
    "\ud800",
    "é",
    "{}",
    "# rank = x\n",
]
texts = st.lists(st.sampled_from([*PIECES, ROW.format(1, 0), ROW.format(2, 2)]), max_size=8).map("".join)


@given(
    texts, texts, st.sampled_from(["text", "conllu", "ptb", "jsonl"]), st.sampled_from(["json", "ptb", "svg", "latex"])
)
def test_no_text_is_a_server_error(server, text, other, format, output):
    assert server.post("/parse", text=text, format=format, output=output, keep=["head"]).status < 500
    assert server.post("/convert", text=text, format=format, output=output).status < 500
    assert server.post("/grammar", grammar=f"S -> {text}", text=other, pictures=True, k_best=3).status < 500


def test_grammars(server):
    reply = server.post("/grammar", grammar=STONES, text="stone " * 20, k_best=2).json
    chart = arcspan.Grammar.from_text(STONES).parse("stone " * 20)
    assert (reply["count"], reply["log_prob"], len(reply["trees"])) == ("1767263190", chart.log_prob, 2)
    assert reply["trees"][0]["brackets"] == str(chart.best())
    assert "pebble" in server.post("/grammar", grammar=STONES, text="pebble").json["explanation"]


def test_grammar_work_is_stopped_at_the_time_limit(small_server):
    reply = small_server.post("/grammar", grammar=STONES, text="stone " * 60, k_best=50, pictures=True)
    assert reply.status == 413 and "0.001 seconds" in reply.json["error"]


def test_a_worker_that_was_stopped_is_replaced():
    pytest.importorskip("fastapi")
    from arcspan.server.workers import Workers

    async def too_slow_then_quick():
        workers = Workers(time.sleep, 0, 1, 0.5)
        with pytest.raises(arcspan.LimitError):
            await workers.run(600)
        assert await workers.run(0) is None
        workers.stop()

    asyncio.run(too_slow_then_quick())


def test_a_model_with_only_constituents(small_server):
    assert small_server.send("/info").json["trees"] == ["constituents"]
    trees = [one["tree"] for one in small_server.post("/parse", text=TEXT, k_best=2).json["sentences"]]
    assert len(set(trees)) == 2 and trees[0] + "\n" == small_server.post("/parse", text=TEXT, output="ptb").text
    assert "no dependencies" in small_server.post("/parse", text=TEXT, order="o1").json["error"]
    reply = small_server.send("/process?tokenizer&tagger&parser", f"data={TEXT}")
    assert "# constituency = (ROOT (S" in reply.json["result"]


def test_a_model_with_only_dependencies():
    pytest.importorskip("fastapi")
    from arcspan.server.parsing import warm_up

    assert warm_up(arcspan.load(Path(__file__).parents[1] / "saved" / "format1-fast.arcspan")) == ["dependencies"]


def test_request_size_is_limited_with_or_without_a_length(small_server):
    body = json.dumps({"text": TEXT}).encode()
    assert small_server.send("/parse", iter([body[:9], body[9:]]), JSON).status == 200
    assert small_server.send("/models", b" " * 50_000).status == 200
    for large in (body + b" " * 50_000, body + b" " * 5_000_000, iter([body, *[b" " * 1000] * 50])):
        reply = small_server.send("/parse", large, JSON)
        assert reply.status == 413 and "50,000 bytes" in reply.json["error"]


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Parser.test"}, 200),
        ({"Host": "other.test:8000"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:9000"}, 403),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_are_kept_out(small_server, headers, status):
    """Every request goes to the test's own server; only its headers differ."""
    assert small_server.send("/models", None, headers).status == status


def test_invited_sites_and_links_get_in(small_server):
    reply = small_server.send("/models", None, {"Origin": "https://friend.test"})
    assert reply.status == 200 and reply.getheader("access-control-allow-origin") == "https://friend.test"
    assert small_server.send("/", None, {"Sec-Fetch-Site": "cross-site"}).status == 200


def test_a_port_in_use_is_a_message(server):
    error = CliRunner().invoke(serve.command, ["--port", str(server.port)]).exception
    assert isinstance(error, arcspan.ArcspanError) and f"port {server.port}" in str(error)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[server]"' in str(CliRunner().invoke(serve.command).exception)
