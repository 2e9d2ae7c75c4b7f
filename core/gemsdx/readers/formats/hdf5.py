"""What h5ad and MATLAB 7.3 share."""

from __future__ import annotations

from typing import Any

from gemsdx.contracts.reading import DataFile


def refuse_links(file: DataFile, store: Any) -> None:
    """Refuse an HDF5 file that draws on other files: an upload could name any on the server."""
    import h5py

    def points_outside(name: str, link: object) -> bool | None:
        if isinstance(link, h5py.HardLink) and isinstance(node := store[name], h5py.Dataset):
            return bool(node.external or node.is_virtual) or None
        return isinstance(link, h5py.ExternalLink) or None

    if store.visititems_links(points_outside):
        raise file.error("it points to other files. Save all its data in one file.")
