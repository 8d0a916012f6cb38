"""Shows a model the files, and makes the edits that it sends."""

import re
from collections.abc import Sequence
from dataclasses import replace

from redraft.core.calls import Reply, Request, text_of, user
from redraft.editing.omissions import with_omitted_blocks
from redraft.editing.workspace import Workspace
from redraft.engine.candidates import UNCHANGED, Candidate
from redraft.engine.drafter import Drafter
from redraft.engine.losses import asks_to_remove
from redraft.engine.plan import Plan
from redraft.formats.diffs import share_kept
from redraft.formats.markdown import code_blocks
from redraft.formats.replacements import EditError, replacements_in, with_line_ends_of
from redraft.formats.sections import is_long
from redraft.models.client import Client

_FENCED = re.compile(r"\s*(`{3,}|~{3,})[^\n`]*\n(.*)\n\1\s*", re.DOTALL)
_LIKE_A_PATH = re.compile(r"\S*[./]\S*\w")


class FileDrafter(Drafter):
    def __init__(self, workspace: Workspace, plan: Plan, model: Client) -> None:
        super().__init__(plan, model)
        self._workspace = workspace
        self.writes_text = workspace.is_one_file and plan.form == "text" and is_long(workspace.text)

    def request(self, history: Sequence[Candidate], earlier: Sequence[Candidate]) -> Request:
        latest, workspace, prompts = history[-1], self._workspace, self.prompts
        texts = workspace.texts(latest.text)
        if workspace.is_one_file and prompts.shows_passage_only and not is_long(latest.text):
            order = prompts.rewrite_file
        else:
            named = (each.relative_to(workspace.tree.root).as_posix() for each in workspace.named)
            order = prompts.edit_text.format(label="the file's path\n")
            order += f"\n\n{prompts.edit_files.format(paths=', '.join(named))}"
        *opening, asked = self.first_messages()
        findings = self.findings(each for each in latest.findings if each.kind != UNCHANGED)
        parts = [*(_shown(*each) for each in texts.items()), text_of(asked), findings, order]
        return replace(
            self.plan.sampling,
            messages=(*opening, user("\n\n".join(filter(None, parts)))),
            code_only=order == prompts.rewrite_file and self.plan.form == "code",
        )

    def read(self, reply: Reply, parent: Candidate | None) -> str:
        workspace = self._workspace
        texts = workspace.texts(parent.text if parent else workspace.text)
        only = next(iter(texts)) if len(texts) == 1 else None
        edits = replacements_in(reply.text)
        for edit in edits:
            name = workspace.name_of(edit.label, texts)
            name = name or (edit.label if _LIKE_A_PATH.fullmatch(edit.label) else only)
            if name is None:
                raise EditError("An edit names no file. Put its path on the line before it.")
            if name not in texts and (workspace.is_one_file or edit.old.strip()):
                raise EditError(f"{name} is not among the files that may be changed.")
            try:
                texts[name] = edit.applied_to(texts.get(name, ""))
            except EditError as error:
                raise EditError(f"{name}: {error} No edit was made.") from None
        if not edits:
            if not (only and (whole := _whole_text(reply.text, only, texts[only]))):
                raise EditError("The reply holds no edit in the form that was asked for.")
            said = [self.plan.question, *(f.message for f in (parent.findings if parent else ()))]
            is_partial = self.plan.form == "code" and not asks_to_remove(said)
            texts[only] = with_omitted_blocks(texts[only], whole) if is_partial else whole
        if workspace.texts(text := workspace.joined(texts)) != texts:
            raise EditError("An edit may not add a line between ━━━ marks.")
        workspace.changes(text)
        return text


def _shown(name: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{name}\n{fence}\n{with_line_ends_of('', text).rstrip(chr(10))}\n{fence}"


def _whole_text(reply: str, name: str, old: str) -> str | None:
    blocks = code_blocks(reply)
    if (fenced := _FENCED.fullmatch(reply)) and (len(blocks) == 1 or code_blocks(old)):
        new = fenced[2]
    elif len(blocks) == 1 and not code_blocks(old):
        new = reply[blocks[0].start : blocks[0].end]
    elif min(share_kept(old, reply), share_kept(reply, old)) > 0.5:
        new = reply
    else:
        return None
    label = re.compile(rf"\A\s*{re.escape(name)}\r?\n")  # shown above the file, and often copied
    new = new if label.match(old) else label.sub("", new)
    opening, ending = old[: len(old) - len(old.lstrip("\r\n"))], old[len(old.rstrip("\r\n")) :]
    return opening + with_line_ends_of(old, new.strip("\r\n")) + ending
