"""Pages, plots, the model card and a paper's files. They draw and word finished results.

Names load on first use, so that a patient's page imports no plugin, numba or scikit-learn.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gemsdx.report.card import model_card as model_card
    from gemsdx.report.contents import paper_contents as paper_contents
    from gemsdx.report.document import render as render
else:

    def __getattr__(name: str) -> Any:
        home = {"render": "document", "model_card": "card", "paper_contents": "contents"}.get(name)
        if home is None:
            raise AttributeError(f"module 'gemsdx.report' has no attribute '{name}'")
        return getattr(importlib.import_module(f"gemsdx.report.{home}"), name)
