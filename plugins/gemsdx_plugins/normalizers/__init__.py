"""The built-in normalizers."""

from __future__ import annotations

from gemsdx import OUTCOMES, Plugin, hookimpl
from gemsdx_plugins.normalizers.adaptive import AutoLog, DampedZScore
from gemsdx_plugins.normalizers.basic import Identity, Log, MinMax, ZScore
from gemsdx_plugins.normalizers.batch import BatchCorrection
from gemsdx_plugins.normalizers.counts import LogCpm, LowCounts, SizeFactors
from gemsdx_plugins.normalizers.derived import Pathways, PrincipalComponents
from gemsdx_plugins.normalizers.imputers import MeanImputer, MedianImputer
from gemsdx_plugins.normalizers.ranks import Quantile, Rank
from gemsdx_plugins.normalizers.simple import (
    Absolute,
    CenterGenes,
    CenterSamples,
    ScaleGenes,
    ScaleSamples,
)


@hookimpl
def register_normalizers() -> list[Plugin]:
    return [
        Plugin("none", Identity(), {}, "The values as they are", OUTCOMES),
        Plugin("minmax", MinMax(), description="Each gene's training range to [low, high]"),
        Plugin("zscore", ZScore(), description="Each gene to mean 0 and deviation 1"),
        Plugin("log", Log(), description="log2(1 + x), mirrored for negative values"),
        Plugin("auto-log", AutoLog(), description="Logs and library sizes, where they are needed"),
        Plugin("damped-zscore", DampedZScore(), description="A z-score that spares flat genes"),
        Plugin("rank", Rank(), description="Each gene's rank within its sample"),
        Plugin("quantile", Quantile(), description="Each sample to the training distribution"),
        Plugin("center-genes", CenterGenes(), description="Subtract each gene's mean or median"),
        Plugin("scale-genes", ScaleGenes(), description="Divide each gene by its size or spread"),
        Plugin("center-samples", CenterSamples(), description="Subtract a sample's mean or median"),
        Plugin(
            "scale-samples", ScaleSamples(), description="Divide a sample by its size or spread"
        ),
        Plugin("abs", Absolute(), description="The absolute value"),
        Plugin("log-cpm", LogCpm(), description="log2 of read counts per million"),
        Plugin("size-factors", SizeFactors(), description="DESeq's median of ratios, for counts"),
        Plugin("low-counts", LowCounts(), {}, "Drop genes with few reads, as edgeR does", OUTCOMES),
        Plugin("pca", PrincipalComponents(), description="The first principal components"),
        Plugin("pathways", Pathways(), description="A score for each gene set of a GMT file"),
        Plugin("impute-mean", MeanImputer(), description="Missing values to the gene's mean"),
        Plugin("impute-median", MedianImputer(), description="Missing values to the gene's median"),
        Plugin("batch", BatchCorrection(), description="Remove the training batches' directions"),
    ]
