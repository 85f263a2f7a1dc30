/* Which adapter of a host a plan means where it does not use the fabric's name for it. */
#ifndef DIAG_OPERATOR_COMPARE_HOST_PORTS_H
#define DIAG_OPERATOR_COMPARE_HOST_PORTS_H

#include "diag/operator/compare/port_labels.h"

/* What follows the host's name in that of @node, or "". */
const char *host_adapter_name(const struct node *node);

/*
 * The port that @number, from 1, means among the @count adapters of a host; or NULL if that one is
 * not in the fabric. At first reading 1 is mlx5_0, 2 is mlx5_1 and so on, as NVIDIA's sheets have
 * it. At second reading, and where adapters have other names, ports count in the order of the
 * names.
 */
const struct port *host_port_numbered(struct node *const *adapters, size_t count, unsigned number,
				      enum label_reading reading);

/* Whether any of @adapters has a name of the same sort as @name, as mlx5_3 is to mlx5_0. */
bool host_names_adapters_like(struct node *const *adapters, size_t count, const char *name);

#endif
