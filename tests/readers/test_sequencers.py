"""A file for each sample, with several columns of which one holds its counts."""

import gzip

import numpy as np
import pytest

import gemsdx
from gemsdx import GemsError

IDS = ["ENSG00000000003", "ENSG00000000005", "ENSG00000000419"]
COUNTS = np.array([[100, 20, 7], [300, 0, 50]])


def star(counts, forward=0.02):
    top = "".join(
        f"N_{n}\t9\t9\t9\n" for n in ("unmapped", "multimapping", "noFeature", "ambiguous")
    )
    rows = zip(IDS, counts, strict=True)
    return top + "".join(
        f"{g}\t{n + 1}\t{round(n * forward / 0.98)}\t{round(n * (1 - forward) / 0.98)}\n"
        for g, n in rows
    )


def rows(header, row, footer=""):
    def text(counts):
        lines = (
            row.format(g=g, n=n, j=j) for j, (g, n) in enumerate(zip(IDS, counts, strict=True))
        )
        return "\n".join([header, *lines, footer]).replace("|", "\t")

    return text


PRODUCERS = {
    "salmon": (
        "{}_quant/quant.sf",
        rows("Name|Length|EffectiveLength|TPM|NumReads", "{g}|900|750.5|3.5|{n}.000"),
    ),
    "kallisto": (
        "{}/kallisto/abundance.tsv",
        rows("target_id|length|eff_length|est_counts|tpm", "{g}|900|750.5|{n}|3.5"),
    ),
    "RSEM": (
        "{}.genes.results",
        rows(
            "gene_id|transcript_id(s)|length|effective_length|expected_count|TPM|FPKM",
            "{g}|T1,T2|900|750.5|{n}.00|3.5|2.5",
        ),
    ),
    "GDC": (
        "folder-of-{0}/{0}.rna_seq.augmented_star_gene_counts.tsv",
        rows(
            "# gene-model: GENCODE v36\ngene_id|gene_name|gene_type|unstranded|stranded_first|"
            "stranded_second|tpm_unstranded|fpkm_unstranded|fpkm_uq_unstranded\nN_unmapped|||9|9|9|||",
            "{g}|G{j}|protein_coding|{n}|0|77|3.5|2.5|1.5",
        ),
    ),
    "STAR": ("{}ReadsPerGene.out.tab", star),
    "RCC": (
        "{}.RCC",
        rows(
            "<Header>\nFileVersion,1.7\n</Header>\n\n<Lane_Attributes>\nCartridgeID,C1\n"
            "</Lane_Attributes>\n\n<Code_Summary>\nCodeClass,Name,Accession,Count\n"
            "Positive,POS_A(128),ERCC_00117.1,9917",
            "Endogenous,{g},NM_{j},{n}",
            "Negative,NEG_A(0),ERCC_00096.1,4\n</Code_Summary>\n",
        ),
    ),
    "HTSeq": ("{}.counts", lambda counts: rows("", "{g}|{n}", "__no_feature|9\n")(counts).lstrip()),
}


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def saved(folder, producer, ending=""):
    name, text = PRODUCERS[producer]
    return [
        save(folder / (name.format(s) + ending), text(n))
        for s, n in zip(["S.1", "S2"], COUNTS, strict=True)
    ]


@pytest.mark.parametrize("ending", ["", ".gz"])
@pytest.mark.parametrize("producer", PRODUCERS)
def test_a_folder_as_its_pipeline_leaves_it(tmp_path, producer, ending):
    saved(tmp_path, producer, ending)
    save(tmp_path / "MANIFEST.txt", "id\tfilename\tmd5\n1\ta\tb\n")
    save(tmp_path / "logs" / "run.log", "Started\n")
    (tmp_path / "S2.bam").write_bytes(gzip.compress(b"BAM\x01\0\0"))
    sheet = save(tmp_path / "samples.csv", "sample,class\nS2,b\nS.1,a\n")
    data = gemsdx.read(tmp_path, labels=sheet)
    assert (data.samples, data.genes, data.y.tolist()) == (["S.1", "S2"], IDS, ["a", "b"])
    assert (data.X.tolist(), data.provenance.format) == (COUNTS.tolist(), f"{producer} folder")


@pytest.mark.parametrize("producer", PRODUCERS)
def test_one_file_is_one_patient(tmp_path, producer):
    data = gemsdx.read(saved(tmp_path, producer)[0], expected_genes=IDS)
    assert (data.samples, data.X.tolist()) == (["S.1"], COUNTS[:1].tolist())


@pytest.mark.parametrize(
    ("forward", "strand"), [(0.02, "reverse"), (0.98, "forward"), (0.5, "unstranded")]
)
def test_stars_strand_is_found_said_and_stored(load, forward, strand):
    data = load(star(COUNTS[0], forward))
    assert data.X[0, 0] == (101 if strand == "unstranded" else 100)
    assert strand in data.notes[0]
    new = load(star(COUNTS[1], 0.5), expected_genes=IDS, **data.provenance.reading)
    assert new.X[0, 0] == (301 if strand == "unstranded" else 153)
    assert load("gene|a\nG1|5\n", expected_genes=["G1"], **data.provenance.reading).X.item() == 5


def test_libraries_of_different_strands_are_read_unstranded(tmp_path):
    save(tmp_path / "a_ReadsPerGene.out.tab", star(COUNTS[0], 0.02))
    save(tmp_path / "b_ReadsPerGene.out.tab", star(COUNTS[1], 0.98))
    data = gemsdx.read(tmp_path)
    assert (data.X.tolist(), data.provenance.strand) == ((COUNTS + 1).tolist(), "unstranded")


def test_genes_come_before_transcripts_unless_the_map_is_of_transcripts(tmp_path):
    saved(tmp_path, "RSEM")
    header = "transcript_id|gene_id|length|effective_length|expected_count|TPM|FPKM|IsoPct"
    for sample in ("S.1", "S2"):
        save(
            tmp_path / f"{sample}.isoforms.results",
            rows(header, "T{j}|{g}|9|8|{n}.5|1|1|50")([1, 2, 3]),
        )
    assert gemsdx.read(tmp_path).genes == IDS
    data = gemsdx.read(tmp_path, gene_map={"T0": "A", "T1": "A", "T2": "B"})
    assert data.X[0].tolist() == [4, 3.5]


def test_gdcs_symbols_and_sample_sheet(tmp_path):
    paths = saved(tmp_path, "GDC")
    text = "File Name\tSample Type\n" + "".join(
        f"{p.name}\t{k}\n" for p, k in zip(paths, "TN", strict=True)
    )
    data = gemsdx.read(tmp_path, labels=save(tmp_path / "sheet.tsv", text), id_column="gene_name")
    assert (data.genes, data.y.tolist()) == (["G0", "G1", "G2"], ["T", "N"])


@pytest.mark.parametrize("producer", ["salmon", "RSEM", "RCC", "STAR"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, producer):
    path = saved(tmp_path, producer)[1]
    text = path.read_text()
    path.write_text(text[: text.index(IDS[2]) + 17])
    with pytest.raises(GemsError, match="again"):
        gemsdx.read(tmp_path)


@pytest.mark.parametrize("producer", ["salmon", "kallisto", "RSEM", "GDC"])
def test_one_file_is_still_one_patient_after_a_spreadsheet_saved_it(write, producer):
    text = PRODUCERS[producer][1](COUNTS[0]).replace("\t", ";").replace(".000", "")
    data = gemsdx.read(write(text, "ann.csv"))
    assert (data.samples, data.genes, data.X.tolist()) == (["ann"], IDS, COUNTS[:1].tolist())


def test_a_failed_sample_does_not_vanish(tmp_path):
    saved(tmp_path, "salmon")[1].write_text("")
    with pytest.raises(GemsError, match=r"S2_quant.quant\.sf should hold"):
        gemsdx.read(tmp_path)


def test_salmons_genes_come_before_its_transcripts(tmp_path):
    for path in saved(tmp_path, "salmon"):
        path.with_name("quant.genes.sf").write_text(path.read_text().replace("ENSG", "gene"))
    data = gemsdx.read(tmp_path)
    assert (data.samples, data.genes[0]) == (["S.1", "S2"], "gene00000000003")


def test_files_may_differ_in_their_order_of_genes_but_not_in_their_genes(tmp_path):
    path = saved(tmp_path, "salmon")[1]
    header, *lines = path.read_text().splitlines(keepends=True)
    path.write_text(header + "".join(lines[::-1]))
    assert gemsdx.read(tmp_path).X.tolist() == COUNTS.tolist()
    path.write_text(header + "".join(lines[1:]))
    with pytest.raises(GemsError, match="different genes"):
        gemsdx.read(tmp_path)


@pytest.mark.parametrize(
    "ids",
    ["ENST0000000000{}.2", "ENST0000000000{}.7|ENSG00000000001.1|-|-|A-201|A|900|protein_coding|"],
)
def test_transcripts_are_summed_fractional_or_not(write, ids):
    table = "Name,S1\n" + "".join(
        f"{ids.format(j)},{v}\n" for j, v in enumerate([100.5, 0.25, 33.1])
    )
    genes = {f"ENST0000000000{j}.2": gene for j, gene in enumerate("AAB")}
    assert gemsdx.read(write(table.encode()), gene_map=genes).X.tolist() == [[100.75, 33.1]]


def test_estimated_counts_are_counts(load):
    values = np.random.default_rng(0).uniform(50, 900, (8, 3)).round(3)
    values[::2] = values[::2].round()
    rows = (f"G{j % 7}|" + "|".join(f"{v:g}" for v in row) + "\n" for j, row in enumerate(values))
    data = load("gene|S1|S2|S3\n" + "".join(rows))
    np.testing.assert_allclose(data.X[:, 0], values[0] + values[7])
