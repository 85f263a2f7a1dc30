/* Hold-down with exponential back-off for cables between switches. */
#include "sm/routes/damping.h"

#include "util/alloc.h"
#include "util/loop.h"
#include "util/rng.h"

/* Reseating a cable or rebooting a switch once or twice costs nothing. */
#define FREE_FAILURES 2
#define FIRST_HOLD    (5 * NS_PER_SEC)
#define MAX_DOUBLINGS 6
#define FORGET_AFTER  (600 * NS_PER_SEC)

struct cable {
	uint64_t last_failure;
	unsigned failures;
};

static uint64_t cable_key(const struct port *a, const struct port *b)
{
	return (mix64(mix64(a->node->guid) + a->num) + mix64(mix64(b->node->guid) + b->num)) | 1;
}

static uint64_t hold_of(const struct cable *cable)
{
	if (cable->failures <= FREE_FAILURES)
		return 0;
	return FIRST_HOLD << MIN(cable->failures - FREE_FAILURES - 1, MAX_DOUBLINGS);
}

void damping_clear(struct damping *damping)
{
	struct cable *cable;

	for (size_t cursor = 0; (cable = guid_map_next(&damping->cables, &cursor));)
		free(cable);
	guid_map_clear(&damping->cables);
}

uint64_t damping_note_failure(struct damping *damping, const struct port *a, const struct port *b,
			      uint64_t now)
{
	struct cable *cable = guid_map_get(&damping->cables, cable_key(a, b));

	if (!cable) {
		cable = xcalloc(1, sizeof(*cable));
		guid_map_put(&damping->cables, cable_key(a, b), cable);
	}
	if (now - cable->last_failure > FORGET_AFTER)
		cable->failures = 0;
	cable->failures++;
	cable->last_failure = now;
	return hold_of(cable);
}

uint64_t damping_remaining(const struct damping *damping, const struct port *port, uint64_t now)
{
	const struct cable *cable;

	if (!damping->cables.count)
		return 0;
	cable = guid_map_get(&damping->cables, cable_key(port, port->peer));
	if (!cable || now >= cable->last_failure + hold_of(cable))
		return 0;
	return cable->last_failure + hold_of(cable) - now;
}
