"""The `rdata` library's parser, taught the markers that stand in R's functions and environments.

Without them it refuses a whole file for one reference object, as SummarizedExperiment long held.
"""

from __future__ import annotations

import warnings
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

# From R's serialize.c. Within byte code, a pairlist's type has been read already.
_RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND = 24, 248, 250, 252
_READ_ALREADY = (2, 6, 21, 239, 240, 243, 244)


class _Parser(ParserXDR):
    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: Any = None
    ) -> Any:
        if info_int not in _READ_ALREADY:
            marker = int.from_bytes(self.file.read(4))
            if marker in (_RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND):
                info = RObjectInfo(RObjectType.NILVALUE, False, False, False, 0, 0)
                nothing = RObject(info, None, None)
                if marker == _RAW:
                    self.file.read(self.parse_int())
                elif marker == _PACKAGE:  # its name follows, after a 0, and it can be referred to
                    self.parse_int()
                    for _ in range(self.parse_int()):
                        self.parse_R_object(reference_list)
                    reference_list.append(nothing)
                return nothing
            self.file.seek(-4, 1)
            # An object among the constants of byte code is written as any other is.
            info_int = bytecode_rep_list = None
        return super().parse_R_object(reference_list, bytecode_rep_list, info_int)


def parse(content: bytes) -> Any:
    """The one object of an rds file, or the named objects of an RData file."""
    start = 5 if content.startswith(b"RD") else 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about parts that are not read
        if not content.startswith(b"X\n", start):  # saved with ascii = TRUE, or xdr = FALSE
            return parse_data(content).object
        body = memoryview(content)[start + 2 :]
        parser = _Parser(body, expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        return parser.parse_all().object
