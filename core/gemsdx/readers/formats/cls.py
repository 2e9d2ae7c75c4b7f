"""CLS class files (GenePattern and GSEA), which give one label a sample, in order."""

from __future__ import annotations

from gemsdx.data.vocabulary import find, tidy
from gemsdx.errors import listed
from gemsdx.readers.text import Lines


def read(lines: Lines) -> tuple[list[str], list[str]]:
    """Each sample's class name, and notes."""
    rows = [tidy(line.decode()) for line in lines if line.strip()]
    if rows and rows[0].lower().startswith("#numeric"):
        traits = [i for i, row in enumerate(rows) if row.startswith("#")][1:]
        if len(traits) != 1:
            raise lines.error(
                "a numeric CLS file must hold one trait here. Keep the one to predict."
            )
        return [word for row in rows[traits[0] + 1 :] for word in row.split()], []
    sizes = rows[0].split() if rows else []
    if len(rows) < 2 or len(sizes) < 2 or not all(size.isdecimal() for size in sizes):
        raise lines.error("a CLS file begins with its numbers of samples and classes, and 1.", 1)
    n, k = int(sizes[0]), int(sizes[1])
    named = rows[1].startswith("#")
    # Names may hold spaces where tabs separate them.
    separator = "\t" if "\t" in rows[1].lstrip("#").strip() else None
    names = [name.strip() for name in rows[1][1:].strip().split(separator)] if named else []
    labels = [word for row in rows[1 + named :] for word in row.split()]
    if len(labels) != n:
        labels = [cell.strip() for row in rows[1 + named :] for cell in row.split(separator)]
    if len(labels) != n or (named and len(names) != k):
        raise lines.error(
            f"the file states {n} samples in {k} classes, but has {len(labels)} labels and "
            f"{len(names)} class names. Correct it; a name cannot hold a space.",
            1,
        )
    if not named:
        return labels, []
    used = list(dict.fromkeys(labels))
    by_name = {label: name for label in used if (name := find(label, names))}
    if len(by_name) == len(used):
        return [by_name[label] for label in labels], []
    for base in (0, 1):
        meaning = {str(base + i): name for i, name in enumerate(names)}
        if meaning.keys() >= set(used):
            break
    else:
        if by_name or len(used) != k:
            raise lines.error(
                f"the labels ({listed(used)}) are not the classes ({listed(names)}) or their "
                "numbers from 0. Correct them.",
                3,
            )
        meaning = dict(zip(used, names, strict=True))
    notes = []
    if used != list(meaning)[: len(used)] or used[0] != "0":
        pairs = listed(f"{label} is {name}" for label, name in meaning.items())
        notes.append(
            f"In {lines.path.name}, {pairs}. (GSEA would give the first name to the first label "
            "that it meets; write the names as labels to leave no doubt.)"
        )
    return [meaning[label] for label in labels], notes
