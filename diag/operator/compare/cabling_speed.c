/* A speed is any mix of a width, a name and a number with its unit. */
#include "diag/operator/compare/cabling_speed.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "diag/operator/common/sheet.h"
#include "util/macros.h"

#define BETWEEN " ()-_"

/* No link has so many Gb/s, or so few Mb/s. */
#define LEAST_MBPS 2500

static bool is_width(double count, unsigned *lanes)
{
	enum link_speed any;
	char rate[32];

	snprintf(rate, sizeof(rate), "%gxSDR", count);
	return rate_from_name(rate, lanes, &any);
}

bool plan_read_width(const char *text, unsigned *lanes)
{
	char *end;
	double count = strtod(text + (tolower((unsigned char)*text) == 'x'), &end);

	if (*end == ',' && end[1] == '0')
		end += 1 + strspn(end + 1, "0");
	return (!*end || !strcasecmp(end, "x")) && is_width(count, lanes);
}

static bool take(char **at, const char *word)
{
	bool found = !strncasecmp(*at, word, strlen(word));

	*at += found ? strlen(word) : 0;
	return found;
}

static bool take_name(char **at, enum link_speed *speed)
{
	/* FDR10 comes before FDR. */
	for (enum link_speed named = SPEED_SDR; named <= SPEED_XDR; named++) {
		if (take(at, speed_name(named))) {
			*speed = named;
			return true;
		}
	}
	return false;
}

static bool take_quantity(char **at, struct link_rate *rate, double *mbps)
{
	static const char *const tails[] = { "bit/sec", "bit/s", "bits", "bit",
					     "b/sec",	"b/s",	 "bps",	 "b" };
	char *end = *at + strspn(*at, "0123456789."), after = *end;
	double number;

	*end = '\0';
	number = strtod(*at, NULL);
	*end = after;
	if (end == *at || (*mbps && tolower((unsigned char)after) != 'x'))
		return false;
	*at = end + strspn(end, " ");
	if (strncasecmp(*at, "XDR", 3) != 0 && take(at, "x"))
		return is_width(number, &rate->lanes);
	*mbps = take(at, "g") || (!take(at, "m") && number < LEAST_MBPS) ? number * 1000 : number;
	for (size_t i = 0; i < ARRAY_SIZE(tails) && !take(at, tails[i]); i++)
		;
	return *mbps >= 1000 && *mbps <= 1e7;
}

bool plan_read_speed(const char *text, struct link_rate *rate, unsigned *mbps)
{
	char copy[SHEET_CELL_SIZE], *at = copy, *end = copy;
	enum link_speed of_lane;
	double number = 0;

	/* A comma is a decimal one, unless three digits follow it. */
	for (; *text && end < copy + sizeof(copy) - 1; text++)
		if (*text != ',' || strspn(text + 1, "0123456789") != 3)
			*end++ = *text == ',' ? '.' : *text;
	end -= end > copy && end[-1] == '.';
	*end = '\0';
	while (*(at += strspn(at, BETWEEN)))
		if (!take_name(&at, &rate->speed) && !take(&at, "rate") &&
		    !take(&at, "infiniband") && !take(&at, "ib") &&
		    !take_quantity(&at, rate, &number))
			return false;
	/* iblinkinfo gives the speed of one lane, such as 25.78125, which no link has as a whole.
	 */
	of_lane = speed_from_lane_gbps(number / 1000);
	if (rate->lanes && !rate->speed && (unsigned)number != speed_lane_mbps(of_lane))
		rate->speed = of_lane;
	/* HDR100 is two lanes of HDR, and runs as four of EDR against an older port. */
	if (number && !(rate->lanes && rate->speed)) {
		rate->speed = SPEED_UNKNOWN;
		*mbps = number;
	}
	return rate->speed || number;
}
