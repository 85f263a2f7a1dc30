/*
 * What a standby copies from its master: named sections of bytes, each exported and imported by
 * the subsystem that owns the state.
 *
 * The bytes cross the fabric to a daemon that may have another byte order or version. So write
 * fixed-width big-endian fields (util/pack.h), never a struct and never a key. Readers skip
 * sections that they do not know, and bytes after a counted list; any other change of a layout
 * needs a new name. Only what differs from the last export is sent, so keep the order stable.
 */
#ifndef SM_CORE_SECTION_H
#define SM_CORE_SECTION_H

#include "util/error.h"
#include "util/pack.h"

struct replicated_section {
	const char *name;
	/* Differs whenever export() would. Asked several times a second. */
	uint64_t (*changes)(void *self);
	/* Appends to @out. Must still work just after a handover. */
	void (*export)(void *self, struct packer *out);
	/*
	 * Replaces the state and stores it. Called only while this manager is not writing,
	 * perhaps with a model that is empty or old. Returns 0, or -1 having changed nothing.
	 */
	int (*import)(void *self, struct unpacker *in, struct error *err);
	bool is_optional; /* a master of an earlier release does not send it */
};

/* A section, with the pointer that its functions get. */
struct bound_section {
	const struct replicated_section *ops;
	void *self;
};

#endif
