"""The time to read a simulated cohort in each format, and a folder from each sequencer."""

import gzip
import tempfile
import time
import zipfile
from functools import partial
from operator import itemgetter
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import rdata
from scipy.io import savemat

import gemsdx
from common import QUICK, publish, table
from gemsdx import simulate
from gemsdx.readers.formats.matlab import matio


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


def write_others(data, folder):
    """The formats that name their samples in their own way."""
    X, genes = data.X.round(3), data.genes
    names = [f"GSM{i}" for i in range(len(X))]
    frame = pd.DataFrame(X.T, pd.Index(genes, name="ID_REF"), names)
    tsv = frame.to_csv(sep="\t")
    samples = (
        f"^SAMPLE = {name}\n!sample_table_begin\n"
        f"{frame[name].rename('VALUE').to_csv(sep=chr(9))}!sample_table_end\n"
        for name in names
    )
    proteins = frame.add_prefix("LFQ intensity ").rename_axis("Protein IDs")
    contents = {
        "UTF-16 text": tsv.encode("utf-16"),
        "GEO GDS": f"^DATASET = GDS1\n!dataset_table_begin\n{tsv}!dataset_table_end\n".encode(),
        "GEO family SOFT": "".join(samples).encode(),
        "MaxQuant": proteins.to_csv(sep="\t").encode(),
    }
    paths = {kind: folder / kind for kind in (*contents, "zip", "rds", "mat 7.3")}
    for kind, content in contents.items():
        paths[kind].write_bytes(content)
    with zipfile.ZipFile(paths["zip"], "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("cohort.tsv", tsv)
    rdata.write_rds(paths["rds"], frame.rename_axis(None))
    matio.save_to_mat(paths["mat 7.3"], {"X": X, "Y": np.c_[data.codes]})
    return paths


# Each producer's file name, header, row and footer, and how pandas reads its counts.
PRODUCERS = {
    "salmon": (
        "{}/quant.sf",
        "Name Length EffectiveLength TPM NumReads\n",
        "{0} 900 750.5 3.25 {1}.000\n",
        "",
        {},
    ),
    "kallisto": (
        "{}/abundance.tsv",
        "target_id length eff_length est_counts tpm\n",
        "{0} 900 750.5 {1} 3.25\n",
        "",
        {},
    ),
    "RSEM": (
        "{}.genes.results",
        "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\n",
        "{0} ENST1,ENST2 900 750.5 {1}.00 3.25 2.50\n",
        "",
        {},
    ),
    "GDC": (
        "{}.tsv",
        "gene_id gene_name gene_type unstranded stranded_first stranded_second tpm_unstranded\n",
        "{0} ABC1 protein_coding {1} 0 {1} 3.25\n",
        "",
        {},
    ),
    "STAR": ("{}_ReadsPerGene.out.tab", "N_unmapped 9 9 9\n", "{0} {1} 0 {1}\n", "", {}),
    "HTSeq": ("{}.counts", "", "{0} {1}\n", "__no_feature 9\n", {}),
    "RCC": (
        "{}.RCC",
        "<Header>\nFileVersion,1.7\n</Header>\n<Code_Summary>\nCodeClass,Name,Accession,Count\n",
        "Endogenous,{0},NM_1,{1}\n",
        "</Code_Summary>\n",
        {"sep": ",", "skiprows": 4},
    ),
}


def write_folder(producer, folder, samples, genes):
    """Every sample's file is a link to one file, to spare the disk."""
    name, header, row, footer, _ = PRODUCERS[producer]
    counts = np.random.default_rng(0).lognormal(4, 2, genes).astype(int)
    body = "".join(row.format(f"ENSG{j:011}", n) for j, n in enumerate(counts))
    paths = [folder / name.format(f"S{i}") for i in range(samples)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path == paths[0]:
            path.write_text((header + body + footer).replace(" ", "\t"))
        else:
            path.hardlink_to(paths[0])
    return paths


def cpu_seconds(work):
    start = time.process_time()
    value = work()
    return time.process_time() - start, value


def main():
    n, p, samples = (20, 500, 20) if QUICK else (100, 10_000, 1_000)
    data, files, folders = simulate.cohort(n, p), [], []
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        for kind, path in (write_all(data, top) | write_others(data, top)).items():
            seconds, found = min(
                (cpu_seconds(partial(gemsdx.read, path)) for _ in range(2)), key=itemgetter(0)
            )
            assert np.allclose(found.X, data.X, atol=1e-3), kind
            files.append([kind, f"{seconds:.2f} s"])
        for producer, (*_, how) in PRODUCERS.items():
            genes = 800 if producer == "RCC" else 2 * p
            paths = write_folder(producer, top / "folders" / producer, samples, genes)
            seconds, found = cpu_seconds(partial(gemsdx.read, top / "folders" / producer))
            assert found.X.shape == (samples, genes), producer
            load = partial(pd.read_csv, **{"sep": "\t"} | how)
            theirs = cpu_seconds(partial(list, map(load, paths[: samples // 10])))[0] * 10
            folders.append([producer, f"{genes:,}", f"{seconds:.1f} s", f"{theirs:.1f} s"])
    publish("formats", table([f"{n} samples x {p:,} genes", "CPU time"], files))
    header = [f"{samples:,} files", "Genes", "CPU time", "pandas.read_csv of each"]
    publish("folders", table(header, folders))


if __name__ == "__main__":
    main()
