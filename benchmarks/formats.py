"""A simulated cohort written in each format, for timing the readers."""

import gzip

import anndata
import numpy as np
import pandas as pd
import polars as pl
from scipy.io import savemat


def write_all(data, folder):
    """A file for each format's name."""
    X = data.X.round(3)
    by_sample = pd.DataFrame(X, pd.Index(data.samples, name="sample"), data.genes)
    labelled = pd.concat([pd.Series(data.y, by_sample.index, name="class"), by_sample], axis=1)
    by_gene = pl.DataFrame(X.T, data.samples).insert_column(0, pl.Series("gene", data.genes))
    cells = [[*map(str, row)] for row in X.T.tolist()]

    def lines(head, before, between="\t", after=""):
        rows = (
            f"{before(g)}\t{between.join(r)}{after}\n"
            for g, r in zip(data.genes, cells, strict=True)
        )
        return f"{head}\n{''.join(rows)}"

    def row(*first, values=data.samples, between="\t"):
        return "\t".join([*first, between.join(values)])

    n, p = X.shape
    tsv = labelled.to_csv(sep="\t")
    attributes = "".join(f"@attribute {gene} numeric\n" for gene in data.genes)
    classes = ",".join(data.classes)
    table = by_sample.assign(diagnosis=data.y).to_csv(header=False, index=False)
    geo = [
        '!Series_title\t"Simulated"',
        row("!Sample_geo_accession"),
        row("!Sample_characteristics_ch1", values=[f'"class: {c}"' for c in data.y]),
        "!series_matrix_table_begin",
        row("ID_REF"),
    ]
    counts = row("# Program:featureCounts\nGeneid", "Chr", "Start", "End", "Strand", "Length")
    calls = row("Description", "Accession", between="\t\t")
    texts = {
        "TSV": ("cohort.tsv", tsv),
        "CSV, genes in rows": ("genes.csv", by_gene.write_csv()),
        "GCT": (
            "cohort.gct",
            lines(f"#1.2\n{p}\t{n}\n{row('Name', 'Description')}", "{}\tna".format),
        ),
        "RES": ("cohort.res", lines(f"{calls}\t\n\n{p}", "na\t{}".format, "\tP\t", "\tP")),
        "GEO": ("series_matrix.txt", lines("\n".join(geo), str) + "!series_matrix_table_end\n"),
        "featureCounts": ("counts.txt", lines(counts, "{}\t1\t1\t9\t+\t9".format)),
        "ARFF": (
            "cohort.arff",
            f"@relation r\n{attributes}@attribute class {{{classes}}}\n@data\n{table}",
        ),
    }
    for name, text in texts.values():
        (folder / name).write_text(text)
    paths = {kind: folder / name for kind, (name, _) in texts.items()}
    paths |= {
        kind: folder / f"cohort.{kind}" for kind in ("tsv.gz", "xlsx", "parquet", "mat", "h5ad")
    }
    paths["tsv.gz"].write_bytes(gzip.compress(tsv.encode(), 1))
    by_gene.write_excel(paths["xlsx"])
    labelled.reset_index().to_parquet(paths["parquet"])
    savemat(paths["mat"], {"X": X, "Y": np.c_[data.codes]})
    anndata.AnnData(X, labelled[["class"]], pd.DataFrame(index=data.genes)).write_h5ad(
        paths["h5ad"]
    )
    return paths
