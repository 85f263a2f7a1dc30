/* Finds the dimensions of a HyperX, a hypercube, a mesh or a torus, from its wiring alone. */
#ifndef ROUTING_TOPOLOGY_DIMENSIONS_H
#define ROUTING_TOPOLOGY_DIMENSIONS_H

#include "routing/topology/switch_graph.h"

/* A new array of each channel's dimension, from 0; or NULL if the fabric has no such shape. */
uint8_t *dimensions_find(const struct switch_graph *switches);

#endif
