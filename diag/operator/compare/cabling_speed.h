/* Widths and speeds as plans and switches' command lines write them. */
#ifndef DIAG_OPERATOR_COMPARE_CABLING_SPEED_H
#define DIAG_OPERATOR_COMPARE_CABLING_SPEED_H

#include "fabric/link_rate.h"

/* Reads 4, 4x or x4. */
bool plan_read_width(const char *text, unsigned *lanes);

/*
 * Reads HDR, 4xHDR, HDR100, 200G, "400.0 Gbps", "100 Gb/sec (4X EDR)", or 200000 in Mb/s. Sets in
 * @rate what the text says, and *@mbps if it has only a number for the speed.
 */
bool plan_read_speed(const char *text, struct link_rate *rate, unsigned *mbps);

#endif
