from urllib.parse import urlencode

import pytest

TEXT = "Zoë eats chips; 5% & more. It won't rain."
STEPS = {"tokenizer": "", "tagger": "", "parser": ""}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
BOUNDARY = "=====123=="  # As Python's email package makes them for UDPipe's own client.


def process(server, **fields):
    reply = server.send("/process", urlencode(fields), FORM)
    assert reply.status == 200, reply.text
    return reply.json["result"]


def multipart(fields, more=""):
    parts = (
        f'--{BOUNDARY}\r\nContent-Type: text/plain; charset="utf-8"\r\nContent-Transfer-Encoding: 8bit\r\n'
        f'Content-Disposition: form-data; name="{name}"{more}\r\n\r\n{value}\r\n'
        for name, value in fields.items()
    )
    headers = {"Content-Type": f'multipart/form-data; boundary="{BOUNDARY}"'}
    return f"{''.join(parts)}--{BOUNDARY}--\r\n".encode(errors="surrogateescape"), headers


def column(conllu, number):
    return [row.split("\t")[number] for row in conllu.splitlines() if row.partition("\t")[0].isdigit()]


def test_models(server):
    listed = {"models": {"english": ["tokenizer", "tagger", "parser"]}, "default_model": "english"}
    assert server.send("/models").json == server.send("/models", b"").json == listed


def test_every_way_of_sending_gives_the_parsers_result(server, parser):
    fields = {"data": TEXT, "model": "english-ewt", "input": "conllu", **STEPS}
    replies = [
        server.send(f"/process?{urlencode(fields)}"),
        server.send("/process", urlencode(fields), FORM),
        server.send(
            "/process?tokenizer&tagger&parser", urlencode({"data": TEXT}, safe=";").replace("%C3%AB", "ë").encode()
        ),
        server.send("/process", *multipart(fields)),
        server.send("/process", *multipart(fields, '; filename="a.txt"')),
    ]
    expected = {"model": "english", "acknowledgements": [], "result": parser(TEXT).to_conllu()}
    assert [reply.json for reply in replies] == [expected] * len(replies)


def test_each_step_fills_only_its_own_columns(server):
    split = process(server, data="Carol eats chips.", tokenizer="")
    assert column(split, 1) == ["Carol", "eats", "chips", "."] and set(column(split, 3) + column(split, 6)) == {"_"}
    tagged = process(server, data=split, tagger="")
    assert column(tagged, 2)[1] == "eat" and column(tagged, 3)[1] == "VERB" and set(column(tagged, 6)) == {"_"}
    parsed = process(server, data=tagged.replace("PROPN", "NOUN"), parser="")
    assert column(parsed, 3)[0] == "NOUN" and column(parsed, 6) == ["2", "0", "2", "2"]
    assert set(column(process(server, data=split, parser=""), 3)) == {"_"}
    assert column(process(server, data=parsed, tagger=""), 6) == column(parsed, 6)


def test_tokenizer_options(server):
    result = process(server, data="Stop. Look.\nGo", tokenizer="normalized_spaces;ranges;presegmented")
    assert result.count("# sent_id") == 2 and "TokenRange=12:14" in result


def test_input_and_output_formats(server):
    vertical, horizontal = "Pay\n12 500\n\nThanks\n\n", "Pay 12\xa0500\nThanks\n"
    assert process(server, data="\ufeffPay\t12\xa0500\r\n\r\nThanks", input="horizontal", output="vertical") == vertical
    assert process(server, data="\nPay\tX\r\n12 500\n \n\nThanks", input="vertical", output="horizontal") == horizontal
    assert process(server, data="It won't.", input="generic_tokenizer", output="plaintext") == "It won't.\n"
    assert process(server, data="", **STEPS) == ""


@pytest.mark.parametrize(
    "body, headers, cause",
    [
        ("tokenizer=", FORM, "'data'"),
        ("data=a&model=czech", FORM, "czech"),
        ("data=a&output=matxin", FORM, "matxin"),
        ("data=Raw+text", FORM, "line 1"),
        ("data=caf%E9&tokenizer", FORM, "UTF-8"),
        (*multipart({"data": "caf\udce9"}), "UTF-8"),
        ("data=a", {"Content-Type": "multipart/form-data"}, "boundary"),
        ("data=a", multipart({})[1], "multipart"),
    ],
)
def test_errors_are_plain_text(server, body, headers, cause):
    reply = server.send("/process", body, headers)
    assert reply.status == 400 and reply.getheader("content-type").startswith("text/plain") and cause in reply.text
