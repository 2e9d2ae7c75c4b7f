# Writes the made-up files in this folder: Rscript make.R. The classes have Bioconductor's slots.
x <- matrix(c(1:11, NA) * 10L, 3, dimnames = list(c("TP53", "MYC", "EGFR"), paste0("P", 1:4)))
dx <- factor(c("tumor", "normal", NA, "tumor"))
about <- data.frame(diagnosis = dx, age = c(50, 61.5, 70, NA), row.names = colnames(x))

setClass("AnnotatedDataFrame", representation(data = "data.frame"))
setClass("ExpressionSet", representation(assayData = "ANY", phenoData = "ANY", featureData = "ANY"))
probes <- `rownames<-`(x, paste0(1:3, "_at"))
saveRDS(new("ExpressionSet",
  assayData = list2env(list(se.exprs = probes / 7, exprs = probes), parent = emptyenv()),
  phenoData = new("AnnotatedDataFrame", data = about),
  featureData = new("AnnotatedDataFrame", data = data.frame(Symbol = rownames(x)))
), "eset.rds", compress = "xz")

setClass("SimpleList", representation(listData = "list"))
setClass("SimpleAssays", representation(data = "ANY"))
setClass("DFrame", representation(rownames = "ANY", listData = "list"))
setClass("IRanges", representation(NAMES = "ANY"))
setClass("GRanges", representation(ranges = "ANY"))
setClass("DESeqDataSet", representation(
  assays = "ANY", colData = "ANY", NAMES = "ANY", rowRanges = "ANY", design = "ANY", fit = "ANY"
))
dds <- new("DESeqDataSet",
  assays = new("SimpleAssays", data = new("SimpleList",
    listData = list(mu = unname(x) / 2, counts = unname(x))
  )),
  colData = new("DFrame", rownames = colnames(x), listData = as.list(about)),
  rowRanges = new("GRanges", ranges = new("IRanges", NAMES = rownames(x))),
  design = ~diagnosis, fit = compiler::cmpfun(function(mean) 1 / mean)
)
save(dds, file = "dds.rda", compress = "bzip2")

counts <- as.data.frame(x)
coldata <- data.frame(run = rev(colnames(x)), diagnosis = rev(dx))
genes <- data.frame(chromosome = c("17", "8", "17"), row.names = rownames(x))
save(counts, coldata, genes, file = "frames.RData", version = 2)

saveRDS(list(x = `rownames<-`(t(x), NULL), y = dx), "xy.rds", compress = FALSE)
saveRDS(list(counts = Matrix::Matrix(x, sparse = TRUE), samples = about), "sparse.rds")
saveRDS(data.frame(sample = colnames(x), diagnosis = dx, t(x), row.names = NULL), "rows.rds", ascii = TRUE)
saveRDS(about, "sheet.rds")
saveRDS(function(a) a, "function.rds")
setClass("Seurat", representation(assays = "list"))
saveRDS(new("Seurat"), "seurat.rds")

# Until 2019, the assays were in a reference object. A workspace may hold anything beside them.
setClass("ShallowSimpleListAssays", representation(.xData = "environment"))
fields <- new.env()
fields$`.->data` <- new("SimpleList", listData = list(unname(x)))
delayedAssign("later", 1 + 1, assign.env = fields)
old <- dds
old@assays <- new("ShallowSimpleListAssays", .xData = fields)
inner <- compiler::cmpfun(function(a) a + 1)
outer <- compiler::cmpfun(eval(bquote(function(b) .(inner)(b) * identity(.(inner)))))
others <- list(outer, as.raw(1:3), .BaseNamespaceEnv, as.environment("package:stats"))
suppressWarnings(save(others, old, file = "old.rda", compress = "xz"))
