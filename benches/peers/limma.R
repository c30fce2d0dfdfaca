# Times limma on a folder's input.tsv and design.tsv, and prints one line of JSON for `cargo xtask bench`.
# "seconds" is the test and "reading" the way from the files to limma's input. R's own start is in neither.

if (!requireNamespace("limma", quietly = TRUE) || !requireNamespace("statmod", quietly = TRUE)) {
  cat('{"missing": true}\n')
  quit()
}
library(limma)
folder <- commandArgs(trailingOnly = TRUE)[1]

# The best of up to five runs, as many as start within a second, and the last result.
best_time <- function(job) {
  times <- c()
  while (length(times) < 5 && sum(times) <= 1) {
    start <- Sys.time()
    result <- job()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = min(times), result = result)
}

reading <- best_time(function() {
  list(
    table = as.matrix(read.delim(file.path(folder, "input.tsv"), row.names = 1)),
    design = read.delim(file.path(folder, "design.tsv"))
  )
})
testing <- best_time(function() {
  table <- reading$result$table
  table <- table[rowSums(!is.na(table)) > 0, ]
  table <- sweep(table, 2, apply(table, 2, median, na.rm = TRUE))
  fit <- suppressWarnings(lmFit(table, model.matrix(~group, reading$result$design)))
  topTable(eBayes(fit, trend = TRUE, robust = TRUE), coef = 2, number = Inf, sort.by = "none", confint = TRUE)
})
cat(sprintf('{"seconds": %g, "reading": %g}\n', testing$seconds, reading$seconds))
