/* Link widths, speeds and MTUs. */
#include "fabric/rate.h"

#include <stdlib.h>
#include <string.h>

#include "util/macros.h"

/* Each speed is a bit in one of three groups of PortInfo fields; a later group overrides. */
static const struct speed_row {
	const char *name;
	unsigned lane_mbps;
	uint8_t base, ext, ext2;
	uint16_t capabilities2;
} speeds[] = {
	[SPEED_UNKNOWN] = { "???", 0, 0, 0, 0, 0 },
	[SPEED_SDR] = { "SDR", 2500, 1, 0, 0, 0 },
	[SPEED_DDR] = { "DDR", 5000, 2, 0, 0, 0 },
	[SPEED_QDR] = { "QDR", 10000, 4, 0, 0, 0 },
	[SPEED_FDR10] = { "FDR10", 10000, 4, 0, 0, 0 },
	[SPEED_FDR] = { "FDR", 14000, 4, 1, 0, 0 },
	[SPEED_EDR] = { "EDR", 25000, 4, 2, 0, 0 },
	[SPEED_HDR] = { "HDR", 50000, 4, 4, 0, CAP2_SPEED_HDR },
	[SPEED_NDR] = { "NDR", 100000, 4, 8, 0, CAP2_SPEED_HDR | CAP2_SPEED_NDR },
	[SPEED_XDR] = { "XDR", 200000, 4, 8, 1,
			CAP2_SPEED_HDR | CAP2_SPEED_NDR | CAP2_SPEED_XDR | CAP2_EXTENDED_SPEEDS2 },
};

/* Lanes for each bit of the width fields. */
static const uint8_t width_lanes[] = { 1, 4, 8, 12, 2 };

unsigned port_lanes(const struct port *port)
{
	for (size_t bit = 0; bit < ARRAY_SIZE(width_lanes); bit++)
		if (port->info.width_active == 1U << bit)
			return width_lanes[bit];
	return 0;
}

enum link_speed port_speed(const struct port *port)
{
	unsigned ext2 = port_has2(port, CAP2_EXTENDED_SPEEDS2) ? port->info.ext2_speed_active : 0;
	unsigned ext = port_has(port, CAP_EXTENDED_SPEEDS) ? port->info.ext_speed_active : 0;

	for (enum link_speed speed = SPEED_SDR; speed <= SPEED_XDR; speed++) {
		const struct speed_row *row = &speeds[speed];

		if (ext2 ? row->ext2 == ext2 :
		    ext	 ? row->ext == ext :
			   row->base == port->info.speed_active)
			return speed == SPEED_QDR && port->fdr10 ? SPEED_FDR10 : speed;
	}
	return SPEED_UNKNOWN;
}

unsigned speed_lane_mbps(enum link_speed speed)
{
	return speeds[speed].lane_mbps;
}

unsigned port_rate_mbps(const struct port *port)
{
	return port_lanes(port) * speeds[port_speed(port)].lane_mbps;
}

static uint8_t up_to(uint8_t bit)
{
	return bit ? bit * 2 - 1 : 0;
}

void port_set_rate(struct port *port, unsigned lanes, enum link_speed speed)
{
	struct port_info *info = &port->info, *end = &end_port_of(port)->info;
	const struct speed_row *row = &speeds[speed];

	info->width_active = 0;
	for (size_t bit = 0; bit < ARRAY_SIZE(width_lanes); bit++)
		if (width_lanes[bit] == lanes)
			info->width_active = 1U << bit;
	info->width_supported = info->width_enabled = info->width_active | 0x3; /* 1x and 4x */

	info->speed_active = row->base;
	info->speed_supported = info->speed_enabled = up_to(row->base);
	info->ext_speed_active = row->ext;
	info->ext_speed_supported = info->ext_speed_enabled = up_to(row->ext);
	info->ext2_speed_active = row->ext2;
	info->ext2_speed_supported = info->ext2_speed_enabled = up_to(row->ext2);
	port->fdr10 = port->fdr10_supported = port->fdr10_enabled = speed == SPEED_FDR10;

	end->capabilities2 |= row->capabilities2 | (lanes == 2 ? CAP2_WIDTH_2X : 0);
	if (row->ext)
		end->capabilities |= CAP_EXTENDED_SPEEDS;
	if (end->capabilities2)
		end->capabilities |= CAP_MASK2;
}

const char *speed_name(enum link_speed speed)
{
	return speeds[speed].name;
}

enum link_speed speed_from_name(const char *name)
{
	for (enum link_speed speed = SPEED_SDR; speed <= SPEED_XDR; speed++)
		if (!strcasecmp(name, speeds[speed].name))
			return speed;
	return SPEED_UNKNOWN;
}

enum link_speed speed_from_lane_gbps(double gbps)
{
	/* The signalling rate is up to a sixteenth above the nominal one. */
	for (enum link_speed speed = SPEED_SDR; speed <= SPEED_XDR; speed++)
		if (gbps * 1000 >= speeds[speed].lane_mbps &&
		    gbps * 1000 <= speeds[speed].lane_mbps * 1.07)
			return speed;
	return SPEED_UNKNOWN;
}

bool rate_from_name(const char *name, unsigned *lanes, enum link_speed *speed)
{
	char *end;
	unsigned long count = strtoul(name, &end, 10);

	if (count > UINT8_MAX || !memchr(width_lanes, (int)count, sizeof(width_lanes)) ||
	    (*end != 'x' && *end != 'X'))
		return false;
	*lanes = count;
	*speed = speed_from_name(end + 1);
	return *speed != SPEED_UNKNOWN;
}

unsigned mtu_bytes(unsigned code)
{
	return code >= 1 && code <= 5 ? 128U << code : 0;
}

unsigned vl_count(unsigned code)
{
	return code >= 1 && code <= 5 ? MIN(1U << (code - 1), 15U) : 0;
}
