/* The binary file of ibnetdiscover --cache, as the stock tools write and read it. */
#ifndef DIAG_CLASSIC_CACHE_H
#define DIAG_CLASSIC_CACHE_H

#include "fabric/fabric.h"
#include "util/error.h"

/* NULL if @path is no such file. The format does not tell FDR10 from QDR. */
struct fabric *cache_read(const char *path, struct error *err);

/* Leaves out M_Keys. Returns 0 or -1. */
int cache_write(const char *path, const struct fabric *fabric, struct error *err);

/* The length of the longest directed route that a scan of @fabric needs. */
unsigned cache_max_hops(const struct fabric *fabric);

#endif
