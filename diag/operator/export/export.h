/* The formats of weft export. Each writes a fabric whose wording has been prepared. */
#ifndef DIAG_OPERATOR_EXPORT_EXPORT_H
#define DIAG_OPERATOR_EXPORT_EXPORT_H

#include <stdio.h>

#include "diag/operator/export/tree.h"

void export_slurm(FILE *out, const struct host_tree *tree);
void export_slurm_block(FILE *out, const struct host_tree *tree);
void export_slurm_yaml(FILE *out, const struct host_tree *tree);

/* A new array of the keys of labels, from a comma list that begins with the leaves'; or NULL. */
json_t *export_read_label_keys(const char *list, struct error *err);

/* @keys is such an array, or NULL for the usual keys. */
void export_kubernetes(FILE *out, const struct host_tree *tree, const json_t *keys, bool json);
void export_kueue(FILE *out, const struct host_tree *tree, const json_t *keys);
void export_volcano(FILE *out, const struct host_tree *tree);

/* Returns 0, or -1 with nothing written. */
int export_hosts(FILE *out, const struct fabric *fabric, bool json, struct error *err);

/* Without @each_host, the hosts of a switch are one box. */
void export_dot(FILE *out, const struct fabric *fabric, bool each_host);

void export_csv(FILE *out, const struct fabric *fabric);

#endif
