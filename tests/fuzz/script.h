/*
 * Bytes, read as things that happen to daemons on a small simulated fabric. Any bytes make sense:
 * numbers are big-endian and wrap around, and those past the end are zero. A step is one of
 *
 *   00 wait     n                for n * n / 2 milliseconds
 *   01 send     flags sender length class method attribute(2) modifier(4) patches
 *   02 lie      attribute(2) node skip times patches
 *   03 fault    kind node port amount
 *   04 process  kind daemon      restart, stop, or hand over and stop
 *   05 command  kind node port   drain, undrain, whatif, rebalance or reload
 *   06 import   section cut patches
 *
 * "send" hands a daemon a MAD that is otherwise zero, as its kernel would; a length of 0 is the
 * usual one. "lie" changes the next replies with that attribute (0 for any) from that node (ff for
 * any), or without patches drops them. "import" gives the standby a section of the master's state.
 *
 * Patches are a count, and for each an offset(2) and one of
 *
 *   00 + n     the n + 1 bytes that follow
 *   20 + n     noise: one of the next 8 * (n + 1) bytes changes, each time in another way
 *   40 + node  its LID        80 + node  its port GUID        c0 + node  its GID
 *
 * Nodes 0 to 2 are a ring of switches, 3 to 6 the hosts h0 to h3, and 7 is a router.
 */
#ifndef TESTS_FUZZ_SCRIPT_H
#define TESTS_FUZZ_SCRIPT_H

#include "tests/scenario/rig.h"
#include "util/pack.h"
#include "util/rng.h"

#define SCRIPT_MAX_LIES 8

struct lie {
	struct unpacker patches;
	const struct node *node; /* NULL for any */
	uint16_t attribute;
	unsigned skip, times;
};

struct script {
	struct rig *rig;
	struct unpacker in;
	uint8_t classes[2]; /* of what is sent and lied about */
	/* Private. */
	struct lie lies[SCRIPT_MAX_LIES];
	unsigned num_lies;
	uint64_t waited, sent;
	struct rng rng;
};

/* Makes the rig, without a daemon. */
void script_open(struct script *script, const uint8_t *data, size_t size, uint8_t class_a,
		 uint8_t class_b);

/* Takes all steps, of which the first daemon is the master and the last the standby. */
void script_play(struct script *script);

/* Takes up to four "send" steps, each once, from other bytes than those it was opened with. */
void script_send_from(struct script *script, const uint8_t *data, size_t size);

/* Ends the lies, repairs the faults, and starts the daemons that are stopped. */
void script_heal(struct script *script);

#endif
