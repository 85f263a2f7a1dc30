/* The formats of weft export. Each writes a fabric whose wording has been prepared. */
#ifndef DIAG_OPERATOR_EXPORT_EXPORT_H
#define DIAG_OPERATOR_EXPORT_EXPORT_H

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

/* These return 0, or -1 with nothing written. */
int export_slurm(FILE *out, const struct fabric *fabric, struct error *err);
int export_hosts(FILE *out, const struct fabric *fabric, bool json, struct error *err);

/* Without @each_host, the hosts of a switch are one box. */
void export_dot(FILE *out, const struct fabric *fabric, bool each_host);

void export_csv(FILE *out, const struct fabric *fabric);

#endif
