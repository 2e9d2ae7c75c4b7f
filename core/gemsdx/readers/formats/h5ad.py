"""AnnData's h5ad."""

from __future__ import annotations

import warnings

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.frames import dense, texts
from gemsdx.errors import listed, setting
from gemsdx.readers import limits
from gemsdx.readers.formats.foreign import SINGLE_CELL, refusal
from gemsdx.readers.formats.hdf5 import refuse_links
from gemsdx.readers.text import open_bytes

# What else comes as HDF5, by a group that it has.
_OTHERS = {
    "0/DATA": ("a GCTX file", "Convert it to GCT, with gctx2gct from cmapPy."),
    "matrix/barcodes": SINGLE_CELL,
    "row_attrs": SINGLE_CELL,
    "cell.names": SINGLE_CELL,
    "est_counts": ("kallisto's bootstrap file", "Give abundance.tsv, or the folder of samples."),
}


def read(file: DataFile) -> RawTable:
    import anndata
    import h5py

    def check(_: str, node: h5py.HLObject) -> None:
        shape = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
        shape = getattr(node, "shape", None) if shape is None else shape
        # Graphs over the cells are square and sparse, and are never made dense.
        if shape is not None and len(shape) == 2 and not node.name.startswith(("/obsp", "/uns")):
            limits.check_shape(file.path, *map(int, shape))

    with open_bytes(file.path) as content:
        with h5py.File(content) as store:
            refuse_links(file, store)
            if "obs" not in store or "var" not in store:
                other = (
                    "an HDF5 file that is not AnnData",
                    "Save the table as h5ad, Parquet or CSV.",
                )
                raise refusal(file, *next((v for k, v in _OTHERS.items() if k in store), other))
            store.visititems(check)
        with warnings.catch_warnings():
            # They concern old layouts, which it reads, and repeated names, which are handled later.
            warnings.simplefilter("ignore")
            data = anndata.read_h5ad(content)
    # Newer versions of anndata list X itself, as the layer None.
    others = [*filter(None, data.layers), *(["raw"] if data.raw is not None else [])]
    layer = file.choose(file.options.sheet or "X", ["X", *others], "layer")
    holder = data.raw if layer == "raw" and layer not in data.layers else data
    matrix = data.layers.get(layer, holder.X)
    picks = f"{setting('sheet')} picks another layer: {listed(others)}."
    if matrix is None:
        raise file.error(f"X is empty. {picks}")
    return RawTable(
        dense(matrix),
        texts(holder.var_names),
        texts(data.obs_names),
        columns={str(name): texts(data.obs[name]) for name in data.obs},
        other_ids={
            str(k): texts(v)
            for k, v in holder.var.items()
            if v.dtype.kind in "OT" or "entrez" in str(k).lower()
        },
        samples_in="rows",
        notes=[f"Read X; {picks}"] if others and not file.options.sheet else [],
    )
