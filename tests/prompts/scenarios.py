"""Runs that between them send every kind of request: the options, and the drafter's replies."""

from support import ROOT, edit

LETTER = (
    "Dear customer,\n\nThank you for your order of the blue teapot, which we packed with care this "
    "morning. It is a really nice pot. It will reach you within three working days, and you may "
    "send it back for a month.\n\nKind regards,\nThe shop"
)
NOTICE = (ROOT / "benchmarks/cases/document.txt").read_text().strip()
CHAT = [{"role": "system", "content": "You sell tea."}, {"role": "user", "content": "What is good?"}]  # fmt: skip
ENDINGS = {
    "instruction_id_list": ["detectable_format:title", "startend:end_checker"],
    "kwargs": [{}, {"end_phrase": "Goodbye."}],
}
SUM = "def solution():\n    total = {}\n    return total"

SCENARIOS = {
    "rules": ({"prompt": "Write a slogan.", "require": ["max-words=3", "regex=^Fresh"]}, ["Fresh bread baked every day", "Fresh bread daily"]),
    "history": ({"messages": CHAT, "require": "contains=mint", "strategy": "refine"}, ["Coffee.", "", "Try mint."]),
    "draft alone": ({"draft": "One two three four.", "require": "max-words=2"}, ["One two three.", "One two."]),
    "json": ({"prompt": "Extract.", "require": 'json-schema={"required": ["a"]}'}, ["{}", '{"a": 1}']),
    "criterion": ({"prompt": "Decline.", "criterion": "is polite"}, ["Go away.", "Sorry, I cannot."]),
    "rubric": ({"prompt": "Decline.", "critics": "rubric:tone"}, ["Go away.", "Sorry, I cannot."]),
    "verify": ({"prompt": "When did it open?", "critics": "verify"}, ["It opened in 1889."]),
    "passage": ({"prompt": "Write.", "draft": LETTER, "require": "excludes=really"}, [LETTER.replace("really nice", "fine")]),
    "long": ({"prompt": "Write.", "draft": f"{NOTICE} It is teh end.", "require": "excludes=teh", "rounds": 1}, [edit("teh", "the")]),
    "cut": ({"prompt": "Make it a tweet.", "draft": LETTER, "require": "excludes=really", "rounds": 1}, ["Your teapot is on its way."]),
    "edges": ({"prompt": "Write.", "draft": LETTER, "task": "instructions", **ENDINGS, "rounds": 1}, ["Your teapot"]),
    "requirements": ({"prompt": "Write a kind toast.", "task": "instructions"}, ["To you, my friend."]),
    "words": ({"task": "concepts", "concepts": "dog, ball, river"}, ["The dog is asleep now.", "A ball is in the wide river."]),
    "code": ({"prompt": "Double it.", "task": "code", "tests": "assert f(2) == 4"}, ["def f(x):\n    return x", "def f(x):\n    return 2 * x"]),
    "math": ({"prompt": "What are two threes?", "task": ROOT / "tests/fixtures/math-by-program.toml"}, [SUM.format("2 + 3"), SUM.format("3 + 3")]),
}  # fmt: skip


def opinion(request):
    """What the critic model replies: it fails "Go away." and passes all else."""
    asked = request.messages[-1]["content"]
    if "short questions" in asked:
        return "When did it open?"
    if "List what it requires" in asked:
        return "- is a toast\n- is kind"
    if "what exactly is wrong" in asked:
        return "It is rude."
    return "No." if "Go away." in str(request.messages) else "Yes."
