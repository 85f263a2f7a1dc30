/* Link widths, speeds and MTUs, which PortInfo spreads over several fields and capabilities. */
#ifndef FABRIC_RATE_H
#define FABRIC_RATE_H

#include "fabric/fabric.h"

enum link_speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
};

/* 1, 2, 4, 8 or 12; 0 if unknown. */
unsigned port_lanes(const struct port *port);

enum link_speed port_speed(const struct port *port);

/* The nominal rate of one lane, in Mb/s; 0 if unknown. */
unsigned speed_lane_mbps(enum link_speed speed);

/* The nominal rate, as in "4x EDR is 100 Gb/s", in Mb/s; 0 if unknown. */
unsigned port_rate_mbps(const struct port *port);

/*
 * Makes @port report a link of @lanes at @speed, with that and all lower speeds supported and
 * enabled, and gives its end port the capabilities this needs. For models not read from devices.
 */
void port_set_rate(struct port *port, unsigned lanes, enum link_speed speed);

/* "SDR" to "XDR", or "???". */
const char *speed_name(enum link_speed speed);

/* The reverse, in any case; SPEED_UNKNOWN if there is no such speed. */
enum link_speed speed_from_name(const char *name);

/* The speed of a lane of about @gbps, as 25 and 25.78125 are both EDR; or SPEED_UNKNOWN. */
enum link_speed speed_from_lane_gbps(double gbps);

/* Reads all of @name as a rate such as "4xEDR". */
bool rate_from_name(const char *name, unsigned *lanes, enum link_speed *speed);

/* Bytes for an MTU code, 1 to 5; otherwise 0. */
unsigned mtu_bytes(unsigned code);

/* Data lanes for a VLCap or OperationalVLs code, 1 to 5; otherwise 0. */
unsigned vl_count(unsigned code);

#endif
