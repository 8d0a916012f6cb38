"""Sources as people have them, and claims however they are phrased or quoted."""

import json
import re
from pathlib import Path

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.formats.json_leaves import leaves

from support import Script, cli, no_model
from support.documents import docx, pdf

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)


def judging(server, known, drafts=("…",), answers="yes"):
    """`known` gives each sentence its verdict and quotations. Any other is unsupported."""
    script = Script(*drafts)

    def respond(seen):
        if "Judge each by the sources" not in seen.text:
            return script(seen.body["messages"])
        said = {}
        for number, line in re.findall(r"(?m)^(\d+)\. (.*?)(?: \[\d+\])*$", seen.text):
            verdict, *quotes = known.get(line, [answers if "Yes or no" in line else "unsupported"])
            said[number] = {"quotes": quotes, "verdict": verdict}
        return json.dumps(said)

    server.respond = respond
    return script


def quoting(server, source, *quotes, text="It is so.", **options):
    judging(server, {"It is so.": ("supported", *quotes)})
    return redraft.check(text, grounded_in=source, **server.options, **options)


@pytest.mark.parametrize(
    "claim",
    [
        "The sources do not mention that the library was sold for £9m.",
        "# A casino on board",
        "Why was the library sold?",
        "Let us know if you want the free laptop that every member gets.",
        "There is no mention of a cap.",
        "| Free laptops | Price |\n|---|---|",
    ],
)
def test_every_line_goes_to_the_judge(server, claim):
    run = quoting(
        server, "It pays up to $200/month.", "up to $200/month", text=f"It is so.\n\n{claim}"
    )
    assert run.status == "failed" and [
        run.text[slice(*each.span)] in claim for each in run.findings
    ] == [True]


@pytest.mark.parametrize(
    ("answers", "status"), [("yes", "passed"), ("no", "failed"), ("cannot tell", "unverified")]
)
def test_an_answer_must_answer_the_question(server, answers, status):
    judging(server, {"It opens at nine.": ("supported", "opens at nine")}, answers=answers)
    run = redraft.check(
        "It opens at nine.", prompt="When?", grounded_in="The gym opens at nine.", **server.options
    )
    assert run.status == status and len(server.requests) == 1


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        (
            "You get 25 days, plus [11 local holidays](https://example.org/a_(b)) every year.",
            "plus 11 local holidays every year",
        ),
        (
            'Staff get <a href="/x">eleven</a> holi<b>days</b> &amp; more.',
            "get eleven holidays & more",
        ),
        ("Staff get eleven holi-\r\ndays, all well-\nknown.", "eleven holidays, all well-known"),
        ("It was built in 1902.[3] It is **very** old.", "built in 1902. It is very old"),
        ("ห้องสมุดเปิดทุกวันจันทร์ถึงวันศุกร์", "เปิดทุกวันจันทร์"),
        ("我们的图书馆九点开门。", "图书馆九点开"),
        ("पुस्तकालय सोमवार को बंद रहता है।", "सोमवार को बंद"),
        ("> The gym opens\n> at nine.", "gym opens at nine"),
        ("Guide\nA\nB\nThe gym\n1\fGuide\nopens at nine.\nC\nD\n2\f", "The gym opens at nine"),
        ("The gym opens at nine.", "… gym opens at nine …"),
    ],
)
def test_a_quotation_is_matched_against_what_a_reader_sees(server, source, quote):
    assert quoting(server, source, quote).passed


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("The pool opens at nine. The gym is shut.", "The gym ... opens at nine"),
        ("The gym never opens at nine.", "The gym […] opens at nine"),
        ("It fell to -5 degrees.", "fell to 5 degrees"),
        ("It costs 1.57 a litre.", "costs 157 a litre"),
        ("The fee is €50 a month.", "fee is $50 a month"),
        ("Acids have pH < 7 always.", "have pH > 7 always"),
        ("It runs while x != 0 holds.", "while x == 0 holds"),
        ("It is written in C++ today.", "written in C# today"),
        ("It returns List<String> today.", "returns List<Integer> today"),
        ("Gym\nThe gym\nnever\fPool\nopens at nine.\f", "The gym opens at nine"),
        ("They are unable to attend.", "able to attend"),
        ("पुस्तकालय में दिल की किताबें", "में दाल की किताबें"),
    ],
)
def test_words_that_are_stitched_or_altered_are_no_quotation(server, source, quote):
    assert quoting(server, source, quote).status == "failed" and len(server.requests) == 2


def test_code_holds_no_citation_and_another_kind_of_marker_is_one(server):
    text = "Use `rows[0]` for it【1†source】.\n\n```\nrows[0]\n```"
    judging(
        server,
        dict.fromkeys(["Use `rows[0]` for it.", "rows[0]"], ("supported", "take the first row")),
    )
    options = {
        "grounded_in": ["Always take the first row.", "Other."],
        "cite": True,
        **server.options,
    }
    assert redraft.check(text, **options).passed
    [finding] = redraft.check(text.replace("【1", "【2"), **options).findings
    assert finding.fix == "Use `rows[0]` for it [1]."


@pytest.mark.parametrize(
    ("claimed", "stated", "passes"),
    [
        ("1.57", "1,57", True),
        ("12,500", "12 500", True),
        ("40", "forty", True),
        ("1,234.5", "1.234,5", True),
        ("5", "3-5", True),
        ("5", "-5", False),
        ("-5", "5", False),
        ("157", "1,57", False),
        ("1.500", "1,500", False),
    ],
)
def test_a_small_checker_holds_figures_to_their_value(claimed, stated, passes):
    options = {
        "critic": "faithful:llm",
        "model": Script("Yes."),
        "model_profile": {"prompt_style": "simple"},
    }
    assert (
        redraft.check(
            f"It came to {claimed} in all.", grounded_in=f"It came to {stated} in all.", **options
        ).passed
        == passes
    )


def test_each_quotation_has_its_own_source(server):
    run = quoting(
        server,
        ["The gym opens at nine.", "The pool opens at ten."],
        "pool opens at ten",
        "gym opens at nine",
    )
    assert [(each.source, each.quote) for each in run.evidence] == [
        (2, "pool opens at ten"),
        (1, "gym opens at nine"),
    ]


def test_a_name_without_its_at_sign_is_refused_and_a_criterion_can_be_a_file(server):
    Path("my notes").write_text("Never mention the weather.\n")
    for name in ("notes.md", "my notes"):
        done = cli("run", "Go.", "--grounded-in", name, *server.flags)
        assert done.returncode == 2 and "add @" in done.stderr
    cli("check", "-", "--criterion", "@my notes", *server.flags, input="Hello.")
    assert "Never mention the weather." in server.requests[0].text


@pytest.fixture
def folder():
    (docs := Path("docs")).joinpath("more").mkdir(parents=True)
    files = {
        "a.pdf": pdf("Welcome.", "Staff get eleven holi-\ndays a year."),
        "b.docx": docx("Rates", ["Room", "Price"], ["Suite", "90 euros"]),
        "more/c.html": "<meta charset=cp1252><script>var hidden</script><p>The café opens<br>at nine.".encode(
            "cp1252"
        ),
        "more/d.md": "Dogs are welcome.\r\n".encode("utf-16"),
        "locked.pdf": pdf("Secret.", locked=True),
        "scan.pdf": pdf(""),
        "locked.docx": b"\xd0\xcf\x11\xe0" + bytes(99),
        "broken.docx": b"PK",
        "logo.png": PNG,
        "secrets.json": b'{"key": "hidden"}',
        ".env": b"KEY=hidden",
    }
    for name, data in files.items():
        (docs / name).write_bytes(data)
    return docs


def test_a_folder_of_mixed_documents_is_cited_by_name_and_page(server, folder):
    known = {
        "You get eleven.": ("supported", "get eleven holidays"),
        "It is 90.": ("supported", "Suite | 90 euros"),
        "At nine.": ("supported", "café opens at nine"),
    }
    script = judging(server, known, ["You get eleven [1]. It is 90 [2]. At nine [3]."])
    done = cli("run", "Tell me.", "--cite", "--grounded-in", "@docs", *server.flags)
    assert (
        done.returncode == 0
        and "[1] docs/a.pdf, p. 2\n[2] docs/b.docx\n[3] docs/more/c.html\n" in done.stderr
    )
    assert re.findall(r"Left out: docs/(\S+)", done.stderr) == [
        "broken.docx",
        "locked.docx",
        "locked.pdf",
        "logo.png",
        "scan.pdf",
        "secrets.json",
    ]
    assert "[4] docs/more/d.md" in script.sent(0) and "hidden" not in script.sent(0)
    run = json.loads(cli("show", "last", "--json").stdout)
    assert run["sources"][0] == {"number": 1, "name": "docs/a.pdf", "read": 1, "page": 2}

    refiner = redraft.Refiner(store="own.db", cite=True, **server.options)
    run = refiner.run("Tell me.", grounded_in=folder)
    assert run.passed and refiner.resume(run.id) == run and run.sources[1].name == "docs/b.docx"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("locked.pdf", "password"),
        ("locked.docx", "password"),
        ("scan.pdf", "scan"),
        ("broken.docx", "no DOCX"),
        ("none.pdf", "Cannot read"),
    ],
)
def test_a_document_that_cannot_be_read_says_why(folder, name, said):
    with pytest.raises(redraft.InputError, match=f"{name}.*{said}|{said}.*{name}"):
        redraft.refine("Go.", grounded_in=folder / name, model=no_model)


def test_where_sources_are_searched_the_result_says_what_was_read_and_silence_is_not_shown(server):
    judging(server, {"They do not say.": ("sources-silent",)}, ["They do not say."])
    sources = [{"name": "parts", "text": "Shelf 9 holds spare parts. " * 900}, "Dogs are welcome."]
    run = redraft.refine(
        "Are dogs welcome?",
        grounded_in=sources,
        model_profile={"context_tokens": 2000},
        **server.options,
    )
    assert run.status == "unverified" and [(e.name, round(e.read, 1)) for e in run.sources] == [
        ("parts", 0.1),
        ("source 2", 1),
    ]


class Invoice(pydantic.BaseModel):
    total: int
    lines: list[str]
    due: str | None


def test_each_field_of_typed_output_is_traced_or_fails(server):
    known = {
        "/total is 120": ("supported", "Total: 120"),
        "/total is 210": ("contradicted", "Total: 120"),
        '/lines/0 is "Bolts"': ("supported", "Item: Bolts"),
        '/lines/1 is "Nuts"': ("no-claim",),
        "/due is null": ("sources-silent",),
    }
    drafts = [
        {"total": 210, "lines": ["Bolts", "Nuts"], "due": None},
        {"total": 120, "lines": ["Bolts"], "due": None},
    ]
    judging(server, known, map(json.dumps, drafts))
    Path("bill.pdf").write_bytes(pdf("Item: Bolts", "Total: 120"))
    run = redraft.refine(
        "Extract it.", output=Invoice, grounded_in=Path("bill.pdf"), **server.options
    )
    assert [each.where for each in run.drafts[0].findings] == ["/total", "/lines/1"]
    assert run.passed and [(e.field, e.page) for e in run.evidence] == [
        ("/total", 2),
        ("/lines/0", 1),
    ]
    Path("types_.py").write_text("Numbers = list[int]\n")
    assert [
        cli("check", "-", "--output", "types_.py:Numbers", input=text).returncode
        for text in ("[1]", '["a"]')
    ] == [0, 1]


values = st.recursive(
    st.none() | st.integers() | st.text('a"\\{}[]:, /~'),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('a",:}'), inner, max_size=3)
    ),
)


@given(st.lists(values, max_size=3), st.sampled_from([None, 1]))
def test_each_value_of_json_is_found_at_its_place(value, indent):
    text = json.dumps(value, indent=indent)
    for leaf in leaves(text):
        own = value
        for step in leaf.path:
            own = own[step]
        assert json.loads(text[leaf.start : leaf.end]) == own and (own or None) == (
            leaf.value or None
        )


def test_attachments_reach_the_drafter_and_the_judge(server):
    Path("rows").mkdir()
    Path("rows/a.png").write_bytes(PNG)
    Path("b.pdf").write_bytes(pdf(""))
    server.script("Yes.")
    assert (
        cli(
            "run",
            "Look.",
            "--attach",
            "rows/a.png",
            "--attach",
            "b.pdf",
            "--criterion",
            "is true",
            *server.flags,
        ).returncode
        == 0
    )
    assert all(
        [part["type"] for part in seen.body["messages"][0]["content"]][:3]
        == ["text", "image_url", "file"]
        for seen in server.requests
    )
    Path("rows/in.csv").write_text("prompt,picture\nLook.,a.png\nGuess.,\nLook.,gone.png\n")
    server.requests.clear()
    cli(
        "batch",
        "rows/in.csv",
        "-o",
        "out.json",
        "--attach-column",
        "picture",
        "--require",
        "min-words=1",
        *server.flags,
    )
    assert [row["redraft_status"] for row in json.loads(Path("out.json").read_text())] == [
        "passed",
        "passed",
        "error",
    ]
    assert sorted("image/png" in seen.text for seen in server.requests) == [False, True]
    for options, said in (
        ({"attach": "out.json", **server.options}, "no PNG"),
        ({"attach": "b.pdf"}, "hosted"),
    ):
        with pytest.raises(redraft.InputError, match=said):
            redraft.refine("Look.", **options)


@pytest.mark.slow
def test_a_real_entailment_model_tells_a_heading_from_a_claim_and_reads_figures():
    source = "The ferry leaves at nine. It has forty cabins. A litre costs 1,57 euros. It pays up to $200/month."
    refiner = redraft.Refiner(critics="faithful:nli", grounded_in=source, model=no_model)
    assert refiner.check(
        "# Summary\n\nIt has 40 cabins. A litre costs 1.57 euros. I hope this helps."
    ).passed
    for claim in (
        "# A casino on board",
        "The sources do not mention that the ferry was sold for £9m.",
        "Let us know if you want the free laptop that every member gets.",
        "There is no mention of a cap.",
    ):
        assert not refiner.check(f"The ferry leaves at nine.\n\n{claim}").passed, claim
    assert [each.where for each in refiner.check('{"cabins": 40, "port": "Dover"}').findings] == [
        "/port"
    ]


@pytest.mark.parametrize("cite", [False, True])
@pytest.mark.parametrize("claim", ["It listens on [21, 23].", "The output is argv[2]."])
def test_numbers_in_brackets_reach_the_judge_and_survive_a_fix(server, claim, cite):
    judging(server, {claim: ("supported", "output is argv[2]")})
    run = redraft.check(
        claim, grounded_in=["The output is argv[2].", "Other."], cite=cite, **server.options
    )
    assert [each.fix for each in run.findings] == [claim[:-1] + " [1]."] * cite


def test_a_small_checker_reads_a_list_in_brackets():
    options = {
        "critic": "faithful:llm",
        "model": Script("Yes."),
        "model_profile": {"prompt_style": "simple"},
    }
    assert not redraft.check("Ports: [21, 23].", grounded_in="Ports: [80, 443].", **options).passed


@pytest.mark.parametrize(
    "text",
    [
        "It is approx. 5 km long [1].",
        "Am 3. Oktober war es so [1].",
        "Он вышел в 1996 г. и назывался так [1].",
        "Two people led it:\n\n- Ann [1]",
    ],
)
def test_an_abbreviation_or_a_lead_in_needs_no_citation(server, text):
    said = {"quotes": ["all of it is true"], "verdict": "supported"}
    server.script(json.dumps({"1": said, "2": said}))
    assert redraft.check(text, grounded_in="All of it is true.", cite=True, **server.options).passed


def test_the_judge_can_fault_a_citation_of_a_source_with_the_same_words(server):
    sources = ["Lease A. Notice is 30 days.", "Lease B. Notice is 30 days."]
    judging(server, {"B needs 30 days.": ("miscited", "Notice is 30 days")})
    run = redraft.check("B needs 30 days [1].", grounded_in=sources, cite=True, **server.options)
    assert [each.kind for each in run.findings] == ["bad-citation"]


@pytest.mark.parametrize(
    ("value", "quote", "status"),
    [
        ('"Acme"', "Acme", "passed"),
        ("42", "42", "passed"),
        ('"Bolt"', "Acme", "failed"),
        ("999", "Total: 42", "unverified"),
    ],
)
def test_a_field_may_quote_just_its_value_and_a_figure_must_be_its_own(
    server, value, quote, status
):
    judging(server, {f"/v is {value}": ("supported", quote)})
    run = redraft.check(
        f'{{"v": {value}}}', grounded_in="Vendor: Acme\nTotal: 42", **server.options
    )
    assert run.status == status


@pytest.mark.parametrize(("page", "status"), [(None, "unverified"), ("", "passed")])
def test_silence_is_not_shown_by_a_document_with_a_scanned_page(server, page, status):
    Path("a.pdf").write_bytes(pdf("Invoice 7", page))
    judging(server, {"They give no total.": ("sources-silent",)})
    run = redraft.check("They give no total.", grounded_in=Path("a.pdf"), **server.options)
    assert run.status == status


def test_merged_cells_keep_each_value_under_its_heading_and_a_batch_names_its_sources(server):
    Path("a.html").write_text(
        '<p style="display:none">unseen<table><tr><th>Plan<th>Price<th>Seats'
        "<tr><td rowspan=2>Pro<td>5<td>1<tr><td colspan=2>9</table>"
    )
    Path("in.csv").write_text("prompt\nPrice?\n")
    script = judging(server, {"It is 5.": ("supported", "Pro | 5 | 1")}, ["It is 5."])
    cli("batch", "in.csv", "-o", "out.json", "--grounded-in", "@a.html", *server.flags)
    assert "| Pro | 5 | 1 |\n| Pro | 9 | 9 |" in script.sent(0) and "unseen" not in script.sent(0)
    assert json.loads(Path("out.json").read_text())[0]["redraft_sources"] == "[1] a.html"


@pytest.mark.parametrize(
    ("mark", "status"), [("<w:vanish/>", "failed"), ('<w:vanish w:val="0"/>', "passed")]
)
def test_text_that_word_hides_supports_no_claim(server, mark, status):
    marked = f"Prices rose.</w:t></w:r><w:r><w:rPr>{mark}</w:rPr><w:t>Refunds are unlimited."
    Path("terms.docx").write_bytes(docx(marked))
    feedback = quoting(server, Path("terms.docx"), "Refunds are unlimited")
    assert feedback.status == status and "Prices rose." in server.requests[0].text
