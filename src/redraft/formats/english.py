"""What a dictionary knows of English words."""

import functools


@functools.cache
def words_tagged(*tags: str) -> frozenset[str]:
    """The forms whose Penn Treebank tag begins with one of these, such as VB for any verb's."""
    import pyinflect

    entries = pyinflect.InflectionEngine().infl_data.values()
    return frozenset(
        form for entry in entries for tag in entry if tag.startswith(tags) for form in entry[tag]
    )


def is_a_plain_verb(word: str) -> bool:
    """As "write" is, and "wrote" is not."""
    import pyinflect

    return bool(pyinflect.getAllInflections(word, "V"))
