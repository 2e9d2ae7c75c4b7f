"""A formula as a spreadsheet that is live: type a patient's values, and read the answer."""

from __future__ import annotations

import io
import re
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from gemsdx_registry.runtime.equation import Formula

_VALUE, _FILL, _USED = 1, 2, 3
_CALL = re.compile(r"\b[A-Z][A-Z.\d]*\(")
_OWN, _ALL = re.compile(r"\bx\b"), re.compile(r"\bX\b")


def workbook(formula: Formula) -> bytes:
    """The xlsx file. Its one sheet has the answer at the top, and then a row for each term."""
    content = io.BytesIO()
    # Names come from users' tables, and must stay text.
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as book:
        _Sheet(book, formula).write()
    return content.getvalue()


def _cell(row: int, column: int) -> str:
    return str(xl_rowcol_to_cell(row, column, True, True))


class _Sheet:
    """A term's row has its name, value, fill, the value used, each step, and then the weights."""

    def __init__(self, book: Any, formula: Formula) -> None:
        self._formula, self._sheet = formula, book.add_worksheet("calculator")
        self._bold = book.add_format({"bold": True})
        self._entry = book.add_format({"bg_color": "#FFF6D5", "border": 1})
        self._genes = [term for term in formula.terms if term.fill is not None]
        self._term = _USED + len(formula.steps)
        sentences, outputs = len(formula.sentences()), len(formula.outputs)
        self._answers = 3 + sentences
        self._scores = self._answers + len(formula.answer) + 1
        self._header = self._scores + outputs + 1
        # The intercept is a term too, which is always 1.
        self._first = self._header + 2

    def write(self) -> None:
        sheet, formula = self._sheet, self._formula
        sheet.set_column(0, 0, 26)
        sheet.set_column(1, self._term + len(formula.outputs), 15)
        sheet.write_string(0, 0, f"The formula of {formula.model}", self._bold)
        how = "Type a patient's values into the yellow cells. Leave a cell empty if it is unknown."
        sheet.write_column(1, 0, [how, *formula.sentences()])
        steps = [f"Step {number}" for number in range(1, len(formula.steps) + 1)]
        weights = [f"Weight for {name}" for name in formula.outputs]
        titles = ["Term", "Value", "If missing", "Used", *steps, *weights]
        sheet.write_row(self._header, 0, titles, self._bold)
        sheet.write_string(self._header + 1, 0, "Intercept")
        sheet.write_row(self._header + 1, self._term, [1, *formula.intercept])
        last = self._write_clinical(self._first + len(self._genes))
        self._write_genes(spare=last + 2)
        self._write_answers(last)

    def _write_genes(self, spare: int) -> None:
        sheet, first, count = self._sheet, self._first, len(self._genes)
        steps = []
        for column, step in enumerate(self._formula.steps, _USED):
            everyone = xl_range_abs(first, column, first + count - 1, column)
            # Worked out once, since a sum over all genes in each gene's cell would take minutes.
            for shared in _shared_calls(step):
                sheet.write_string(spare, 0, "Over all genes")
                self._live(spare, _VALUE, _ALL.sub(everyone, shared))
                step = re.sub(rf"\b{re.escape(shared)}", _cell(spare, _VALUE), step)
                spare += 1
            steps.append(_ALL.sub(everyone, step))
        for row, term in enumerate(self._genes, first):
            sheet.write_string(row, 0, term.name)
            sheet.write(row, _VALUE, term.example, self._entry)
            fill = "NA()"
            if term.fill == term.fill:
                sheet.write(row, _FILL, term.fill)
                fill = _cell(row, _FILL)
            value = _cell(row, _VALUE)
            self._live(row, _USED, f'IF({value}="",{fill},{value}+0)', term.example)
            for column, step in enumerate(steps, _USED + 1):
                known = term.transformed if column == self._term else ""
                self._live(row, column, _OWN.sub(_cell(row, column - 1), step), known)
            sheet.write_row(row, self._term + 1, term.weights)

    def _write_clinical(self, row: int) -> int:
        """Gives the last row of the terms."""
        sheet = self._sheet
        for name, if_missing in self._formula.if_missing.items():
            terms = [term for term in self._formula.terms[len(self._genes) :] if term.input == name]
            entry, value = row, _cell(row, _VALUE)
            sheet.write_string(row, 0, name)
            sheet.write(row, _VALUE, terms[0].example, self._entry)
            if terms[0].level is None:
                self._live(row, self._term, f'IF({value}="",0,{value}+0)', terms[0].transformed)
                sheet.write_row(row, self._term + 1, terms[0].weights)
            else:
                levels = xl_range_abs(row + 1, _FILL, row + len(terms), _FILL)
                sheet.data_validation(
                    row, _VALUE, row, _VALUE, {"validate": "list", "source": levels}
                )
                for term in terms:
                    row += 1
                    sheet.write_string(row, 0, term.name)
                    sheet.write_string(row, _FILL, term.level)
                    test = f'IF({value}&""={_cell(row, _FILL)},1,0)'
                    self._live(row, self._term, test, float(term.transformed))
                    sheet.write_row(row, self._term + 1, term.weights)
            row += 1
            sheet.write_string(row, 0, f"{name} unknown")
            unknown = f'IF({value}="",1,0)'
            if terms[0].level is not None:
                # Text that is no level must give an error, not the first level's answer.
                marks = xl_range_abs(entry + 1, self._term, row - 1, self._term)
                unknown = f'IF({value}="",1,IF(SUM({marks})=1,0,NA()))'
            self._live(row, self._term, unknown, 0)
            sheet.write_row(row, self._term + 1, if_missing)
            row += 1
        return row - 1

    def _write_answers(self, last: int) -> None:
        formula, sheet, top = self._formula, self._sheet, self._header + 1
        terms = xl_range_abs(top, self._term, last, self._term)
        for place, (name, score) in enumerate(zip(formula.outputs, formula.scores, strict=True)):
            column, row = self._term + 1 + place, self._scores + place
            sheet.write_string(row, 0, f"Score for {name}")
            self._live(
                row, _VALUE, f"SUMPRODUCT({terms},{xl_range_abs(top, column, last, column)})", score
            )
        expressions = {
            "classes": self._for_classes,
            "survival": self._for_survival,
            "continuous": self._for_continuous,
        }[formula.outcome]()
        for row, (name, known) in enumerate(formula.answer.items(), self._answers):
            sheet.write_string(row, 0, name, self._bold)
            self._live(row, _VALUE, expressions[name], known, self._bold)

    def _for_classes(self) -> dict[str, str]:
        formula, first = self._formula, self._scores
        last = first + len(formula.outputs) - 1
        scores, names, leads = (xl_range_abs(first, j, last, j) for j in (1, 2, 3))
        self._sheet.write_row(first - 1, 2, ["Class", "With threshold"], self._bold)
        found = {"prediction": f"INDEX({names},MATCH(MAX({leads}),{leads},0))"}
        offsets = zip(formula.outputs, formula.head["offsets"], formula.scores, strict=True)
        for row, (name, offset, score) in enumerate(offsets, first):
            self._sheet.write_string(row, 2, name)
            self._live(row, 3, f"{_cell(row, 1)}+({offset!r})", score + offset)
            found[f"p_{name}"] = (
                f"EXP({_cell(row, 1)}-MAX({scores}))/SUMPRODUCT(EXP({scores}-MAX({scores})))"
            )
        return found

    def _for_survival(self) -> dict[str, str]:
        formula, risk = self._formula, _cell(self._scores, _VALUE)
        group = f'"{formula.description["groups"][0]}"'
        for name, cutoff in formula.cutoffs.items():
            group = f'IF({risk}>{cutoff!r},"{name}",{group})'
        chances = [name for name in formula.answer if name.startswith("event_free")]
        baselines = zip(chances, formula.head["baseline"], strict=True)
        event_free = {name: f"{baseline!r}^EXP({risk})" for name, baseline in baselines}
        return {"risk": risk, "risk_group": group, **event_free}

    def _for_continuous(self) -> dict[str, str]:
        score, head = _cell(self._scores, _VALUE), self._formula.head
        ends = {"low": f"{score}-({head['below']!r})", "high": f"{score}+({head['above']!r})"}
        return {"prediction": score, **ends}

    def _live(self, row: int, column: int, text: str, known: Any = "", style: Any = None) -> None:
        """A formula. A viewer that calculates nothing shows its `known` value."""
        self._sheet.write_formula(row, column, f"={text}", style, known)


def _shared_calls(expression: str) -> list[str]:
    """The outermost calls in an expression that use all of the genes, and not the gene's own."""
    found, end = [], 0
    for start in _CALL.finditer(expression):
        depth, stop = 1, start.end()
        while depth and stop < len(expression):
            depth += {"(": 1, ")": -1}.get(expression[stop], 0)
            stop += 1
        call = expression[start.start() : stop]
        if start.start() >= end and _ALL.search(call) and not _OWN.search(call):
            found.append(call)
            end = stop
    return sorted(set(found), key=lambda call: (-len(call), call))
