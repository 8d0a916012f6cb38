"""The output cap that reaches the embedded model's runtime, which is not started here."""

import pytest

import redraft
from redraft.core.calls import Reply


@pytest.mark.parametrize(
    ("options", "cap"),
    [
        ({}, 1024),
        ({"max_output_tokens": 50}, 50),
        ({"reasoning_effort": "high"}, 4096),
        ({"model_profile": {"usual_output_tokens": 2000}}, 2000),
        ({"model_profile": {"needs_output_cap": False}}, 1024),
    ],
)
def test_it_follows_the_effort_and_the_profile(monkeypatch, options, cap):
    async def complete(self, request):
        return Reply(str(request.max_tokens))

    monkeypatch.setattr("redraft.models.llama.runtime.Runtime.complete", complete)
    assert redraft.refine("Go.", model="local", require="words=1", **options).text == str(cap)
