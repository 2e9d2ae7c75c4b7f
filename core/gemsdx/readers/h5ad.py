"""AnnData's h5ad."""

from __future__ import annotations

import warnings

from gemsdx.data.frames import dense, texts
from gemsdx.readers import limits
from gemsdx.readers.fields import separate
from gemsdx.readers.formats import refuse_links
from gemsdx.readers.grid import Grid
from gemsdx.readers.table import Request, Table


def read(request: Request) -> Table:
    import anndata
    import h5py

    def check(_: str, node: h5py.HLObject) -> None:
        shape = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
        shape = getattr(node, "shape", None) if shape is None else shape
        # Graphs over the cells are square and sparse, and are never made dense.
        if shape is not None and len(shape) == 2 and not node.name.startswith(("/obsp", "/uns")):
            limits.check_shape(request.path, *map(int, shape))

    refuse_links(request.path)
    with h5py.File(request.path) as file:
        file.visititems(check)
    with warnings.catch_warnings():
        # They concern old layouts, which it reads, and repeated names, which are handled later.
        warnings.simplefilter("ignore")
        data = anndata.read_h5ad(request.path)
    # Newer versions of anndata list X itself, as the layer None.
    others = [*filter(None, data.layers), *(["raw"] if data.raw is not None else [])]
    layer = request.choose(["X", *others], "layer") if request.sheet else "X"
    holder = data.raw if layer == "raw" and layer not in data.layers else data
    matrix = data.layers.get(layer, holder.X)
    if matrix is None:
        raise request.error(f"X is empty. Pick a layer with --sheet: {', '.join(others)}.")
    samples, grid = texts(data.obs_names), Grid.of(dense(matrix))
    table = separate(request, "h5ad", grid, texts(holder.var_names), samples, "rows")
    table.add_columns({str(name): texts(data.obs[name]) for name in data.obs}, samples)
    if others and not request.sheet:
        table.notes.append(f"Read X; --sheet picks another layer: {', '.join(others)}.")
    return table
