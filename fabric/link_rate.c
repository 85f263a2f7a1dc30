/* Compares the widths and speeds that ports offer. */
#include "fabric/link_rate.h"

#include <stdio.h>

struct link_rate link_rate_active(const struct port *port)
{
	struct link_rate rate = { port_lanes(port), port_speed(port) };

	/* An end that does not give the vendor's attribute cannot tell FDR10 from QDR. */
	if (rate.speed == SPEED_QDR && !port->fdr10_supported && port->peer &&
	    port_speed(port->peer) == SPEED_FDR10)
		rate.speed = SPEED_FDR10;
	return rate;
}

unsigned link_rate_mbps(struct link_rate rate)
{
	return rate.lanes * speed_lane_mbps(rate.speed);
}

/* The masks of @port, in the fields for what is active. */
static struct port_info offered(const struct port *port, enum link_offer offer)
{
	const struct port_info *info = &port->info;
	bool all = offer == LINK_SUPPORTED;
	struct port_info masks = {
		.width_active = info->width_supported & (all ? 0xff : info->width_enabled),
		.speed_active = info->speed_supported & (all ? 0xff : info->speed_enabled),
	};

	if (port_has(port, CAP_EXTENDED_SPEEDS))
		masks.ext_speed_active =
			info->ext_speed_supported & (all ? 0xff : info->ext_speed_enabled);
	if (port_has2(port, CAP2_EXTENDED_SPEEDS2))
		masks.ext2_speed_active =
			info->ext2_speed_supported & (all ? 0xff : info->ext2_speed_enabled);
	return masks;
}

static unsigned most_lanes(unsigned widths)
{
	return widths & 8 ? 12 : widths & 4 ? 8 : widths & 2 ? 4 : widths & 16 ? 2 : widths & 1;
}

static enum link_speed highest_speed(unsigned base, unsigned ext, unsigned ext2)
{
	if (ext2 & 1)
		return SPEED_XDR;
	for (int bit = 3; bit >= 0; bit--)
		if (ext >> bit & 1)
			return SPEED_FDR + bit;
	for (int bit = 2; bit >= 0; bit--)
		if (base >> bit & 1)
			return SPEED_SDR + bit;
	return SPEED_UNKNOWN;
}

static bool offers_fdr10(const struct port *port, enum link_offer offer)
{
	return port->fdr10_supported && (offer == LINK_SUPPORTED || port->fdr10_enabled);
}

struct link_rate link_rate_best(const struct port *a, const struct port *b, enum link_offer offer)
{
	struct port_info x = offered(a, offer), y = offered(b, offer);
	struct link_rate best = {
		.lanes = most_lanes(x.width_active & y.width_active),
		.speed = highest_speed(x.speed_active & y.speed_active,
				       x.ext_speed_active & y.ext_speed_active,
				       x.ext2_speed_active & y.ext2_speed_active),
	};

	if (best.speed == SPEED_QDR && offers_fdr10(a, offer) && offers_fdr10(b, offer))
		best.speed = SPEED_FDR10;
	return best;
}

bool link_rate_is_below(struct link_rate rate, struct link_rate other)
{
	return (rate.lanes && rate.lanes < other.lanes) || (rate.speed && rate.speed < other.speed);
}

struct rate_label link_rate_label(struct link_rate rate)
{
	struct rate_label label;

	if (rate.lanes && rate.speed)
		snprintf(label.text, sizeof(label.text), "%ux %s", rate.lanes % 100,
			 speed_name(rate.speed));
	else if (rate.lanes)
		snprintf(label.text, sizeof(label.text), "%ux", rate.lanes);
	else
		snprintf(label.text, sizeof(label.text), "%s", speed_name(rate.speed));
	return label;
}
