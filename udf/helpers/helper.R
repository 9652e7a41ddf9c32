# Runs a user's R code on one table and writes its `res`. src/r.rs describes the files.

local({
  folder <- commandArgs(trailingOnly = TRUE)[1]

  read_input <- function() {
    from <- file(file.path(folder, "input"), "rb")
    on.exit(close(from))
    read <- function(kind, count) readBin(from, kind, count, endian = "little")
    size <- read("integer", 2)
    columns <- list()
    for (position in seq_len(size[1])) {
      heading <- read("character", 2)
      absent <- read("raw", size[2]) == 1
      values <- read(if (heading[2] == "untyped") "character" else heading[2], size[2])
      if (is.character(values)) Encoding(values) <- "UTF-8"
      values[absent] <- NA
      if (heading[2] == "untyped") values <- type.convert(values, as.is = TRUE, na.strings = character())
      columns[[heading[1]]] <- values
    }
    table <- data.frame(columns, check.names = FALSE, stringsAsFactors = FALSE)
    if (all(vapply(columns, is.numeric, NA))) data.matrix(table) else table
  }

  columns_of <- function(res) {
    if (is.data.frame(res)) return(do.call(c, lapply(unname(res), columns_of)))
    if (is.matrix(res)) return(lapply(seq_len(ncol(res)), function(position) unlist(res[, position])))
    if (inherits(res, "POSIXt")) return(list(format(as.POSIXct(res), "%Y-%m-%dT%H:%M:%OS3Z", tz = "UTC")))
    if (is.list(res) && all(lengths(res) == 1)) res <- unlist(res)
    if (!is.null(res) && !is.atomic(res)) stop("`res` must be a vector, a matrix or a data frame")
    list(res)
  }

  write_output <- function(columns) {
    to <- file(file.path(folder, "output"), "wb")
    on.exit(close(to))
    write <- function(values) writeBin(values, to, endian = "little", useBytes = TRUE)
    write(c(length(columns), max(0L, lengths(columns))))
    for (values in columns) {
      values <- if (is.numeric(values) || is.logical(values)) as.vector(values) else as.character(values)
      if (is.character(values)) values <- ifelse(validUTF8(values), values, enc2utf8(values))
      write(c("", typeof(values)))
      write(as.raw(if (is.double(values)) is.na(values) & !is.nan(values) else is.na(values)))
      write(values)
    }
  }

  # Saved results hold only while the files that the code looks at stay as they are. src/sightings.rs lists the kinds.
  sightings <- character()
  made <- character()
  saw <- function(kind, paths = "") {
    paths <- path.expand(paths)
    is_own <- startsWith(paths, R.home()) | startsWith(paths, tempdir()) | paths %in% made
    if (!all(is_own)) {
      paths <- paths[!is_own]
      sightings <<- c(sightings, rbind(kind, ifelse(startsWith(paths, "/"), paths, file.path(getwd(), paths))))
    }
  }
  opened <- function(path, mode) {
    if (!is.character(path) || path %in% c("", "stdin")) return()
    path <- sub("^file://", "", path)
    if (startsWith(mode, "w")) made <<- c(made, path) else if (!grepl("^a[tb]?$", mode)) saw("read", path)
  }

  watch_files <- function() {
    # Each tracer runs in the frame of the function that it is put into.
    watch <- function(names, tracer) {
      for (name in names) suppressMessages(trace(name, tracer, print = FALSE, where = baseenv()))
    }
    watch(c("file", "gzfile", "bzfile", "xzfile"), bquote(.(opened)(description, open)))
    watch(c("file.exists", "file.info"), bquote(.(saw)("read", as.character(c(...)))))
    watch("dir.exists", bquote(.(saw)("read", paths)))
    watch(c("list.files", "dir"), bquote(.(saw)(if (recursive) "hidden" else "read", path)))
    watch(c("system", "system2", "pipe", "fifo", "url", "unz", "Sys.glob", "list.dirs", "file.copy"), bquote(.(saw)("hidden")))
  }

  write_sightings <- function() {
    tracingState(FALSE)
    # The compiled code of a package that does not come with R opens files unseen.
    libraries <- vapply(getLoadedDLLs(), function(it) it[["path"]], "")
    packages <- names(libraries)[grepl("/libs/", libraries, fixed = TRUE)]
    if (!all(packages %in% c("methods", "utils", "stats", "tools", "graphics", "grDevices", "grid", "splines"))) saw("hidden")
    writeBin(sightings, file.path(folder, "sightings"), useBytes = TRUE)
  }

  assign("inp", read_input(), globalenv())
  set.seed(1)
  tryCatch({
    code <- parse(text = readLines(file.path(folder, "code.R"), warn = FALSE, encoding = "UTF-8"), encoding = "UTF-8")
    watch_files()
    source(exprs = code, print.eval = TRUE)
    write_sightings()
    if (!exists("res", globalenv(), inherits = FALSE)) stop("the code does not assign `res`")
    write_output(columns_of(get("res", globalenv())))
  }, error = function(error) {
    message(conditionMessage(error))
    quit(status = 1)
  })
})
