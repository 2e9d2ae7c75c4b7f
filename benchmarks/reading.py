"""CPU time and memory to read a 2,000 by 50,000 text table, in both orientations, beside pandas."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from common import QUICK, publish, table

SAMPLES, GENES = (200, 20_000) if QUICK else (2_000, 50_000)

# Each reader runs in a fresh process, imported before the clock starts; the peak is the process's.
PROGRAM = """
import json, sys, time
{imports}
start = time.process_time()
shape = {call}.shape
seconds = time.process_time() - start
status = open("/proc/self/status").read()
print(json.dumps([seconds, 1024 * int(status.split("VmHWM:")[1].split()[0]), shape]))
"""


def write(path, corner, rows, columns):
    """Log-normal values with three decimals. Each row is another stretch of one long line."""
    rng = np.random.default_rng(0)
    cells = [f"{value:.3f}" for value in rng.lognormal(3, 1.5, len(rows) + len(columns))]
    starts = np.cumsum([0, *(len(cell) + 1 for cell in cells)])
    line = "\t".join(cells)
    with path.open("w") as file:
        file.write("\t".join([corner, *columns]) + "\n")
        for i, name in enumerate(rows):
            file.write(f"{name}\t{line[starts[i] : starts[i + len(columns)] - 1]}\n")


def measure(imports, call, path, repeats):
    command = [sys.executable, "-c", PROGRAM.format(imports=imports, call=call), path]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
    return sorted(runs)[repeats // 2]


def main():
    samples = [f"S{i}" for i in range(SAMPLES)]
    genes = [f"ENSG{j:011}" for j in range(GENES)]
    layouts = {"rows": ("sample", samples, genes), "columns": ("gene", genes, samples)}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.tsv"
        for samples_in, layout in layouts.items():
            write(path, *layout)
            ours, peak, shape = measure(
                "import polars; from gemsdx import read", "read(sys.argv[1]).X", path, 3
            )
            assert shape == [SAMPLES, GENES]
            call = "pandas.read_csv(sys.argv[1], sep='\\t', index_col=0)"
            theirs = measure("import pandas", call, path, 1 if samples_in == "rows" else 3)[0]
            rows.append(
                [
                    f"in {samples_in}",
                    f"{path.stat().st_size / 1e6:,.0f} MB",
                    f"{ours:.2f} s",
                    f"{theirs:.1f} s",
                    f"{theirs / ours:.1f}x",
                    f"{peak / 1e6:,.0f} MB ({peak / (8 * SAMPLES * GENES):.1f}x the matrix)",
                ]
            )
    header = ["Samples", "File", "gemsdx.read", "pandas.read_csv", "Speed-up", "Peak memory"]
    publish("reading", table(header, rows))


if __name__ == "__main__":
    main()
