"""How far a result can be trusted, whatever the outcome: intervals, novelty, calls and checks."""


def assess(result):  # type: ignore[no-untyped-def]  # TEMPORARY
    from gemsdx import outcomes

    return result.shared("assessment", lambda: outcomes.assess(result, result.executor))


def caller(result):  # type: ignore[no-untyped-def]  # TEMPORARY
    from gemsdx import outcomes

    return result.shared("caller", lambda: outcomes.caller(result, result.executor))
