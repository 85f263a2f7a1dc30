/* Which ports have asked for a path lately. A standby copies that, to tell those first. */
#include "sm/sa/private.h"

#include <string.h>

/* Each change costs a new snapshot, so newcomers are added only this often. */
#define TICK		(2 * NS_PER_SEC)
#define TICKS_TO_FORGET 30

#define BITMAP_SIZE howmany(LID_UNICAST_MAX + 1, NBBY)

struct askers {
	struct timer tick;
	unsigned ticks;
	uint64_t changes;
	/* By base LID: since the last were forgotten, and as a standby is told. */
	uint8_t asked[BITMAP_SIZE], listed[BITMAP_SIZE];
};

static void tick(void *arg)
{
	struct askers *askers = arg;
	bool forgets = ++askers->ticks % TICKS_TO_FORGET == 0, has_changed = false, any = false;

	for (size_t i = 0; i < BITMAP_SIZE; i++) {
		uint8_t bits = askers->asked[i] | (forgets ? 0 : askers->listed[i]);

		has_changed |= bits != askers->listed[i];
		any |= bits;
		askers->listed[i] = bits;
	}
	if (forgets)
		memset(askers->asked, 0, BITMAP_SIZE);
	askers->changes += has_changed;
	if (any)
		timer_start(&askers->tick, TICK);
}

void askers_note(struct askers *askers, unsigned lid)
{
	setbit(askers->asked, lid);
	if (!timer_pending(&askers->tick))
		timer_start(&askers->tick, TICK);
}

bool sa_was_asked_by(const struct sa *sa, unsigned lid)
{
	return lid_is_unicast(lid) && isset(sa->askers->listed, lid);
}

static uint64_t count_changes(void *askers)
{
	return ((const struct askers *)askers)->changes;
}

static void export(void *arg, struct packer *out)
{
	const struct askers *askers = arg;
	size_t size = BITMAP_SIZE;

	while (size && !askers->listed[size - 1])
		size--;
	pack_number(out, size, 2);
	pack_bytes(out, askers->listed, size);
}

static int import(void *arg, struct unpacker *in, struct error *err)
{
	struct askers *askers = arg;
	size_t size = unpack_number(in, 2);
	const void *bits = unpack_bytes(in, size);

	if (in->failed || size > BITMAP_SIZE)
		return error_set(err, "the list of ports that ask for paths is damaged");
	timer_stop(&askers->tick);
	memset(askers->listed, 0, BITMAP_SIZE);
	memcpy(askers->listed, bits, size);
	askers->changes++;
	return 0;
}

struct askers *askers_create(struct core *core)
{
	static const struct replicated_section section = { "askers", count_changes, export, import,
							   true };
	struct askers *askers = xcalloc(1, sizeof(*askers));

	timer_init(&askers->tick, core->loop, tick, askers);
	core_register_section(core, &section, askers);
	return askers;
}

void askers_destroy(struct askers *askers)
{
	timer_stop(&askers->tick);
	free(askers);
}
