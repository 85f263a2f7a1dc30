/* Files with a GUID at the start of each line, such as OpenSM's root_guid_file. */
#ifndef FABRIC_GUID_FILE_H
#define FABRIC_GUID_FILE_H

#include <jansson.h>
#include <stdint.h>

#include "util/line_reader.h"

#define GUID_FILE_MAX_MIB    16
#define GUID_FILE_SEPARATORS ", \t"

/* Start it zeroed but for the first two. The caller frees guids. */
struct guid_file {
	struct line_reader *reader;
	const json_t *names; /* or NULL: an object whose keys are no GUIDs, however they look */
	uint64_t *guids;     /* in the order of the file */
	size_t count, capacity;
};

/* Reads a number other than 0. One of 16 digits is hexadecimal, even without 0x. */
bool guid_file_parse(const char *word, uint64_t *guid);

void guid_file_add(struct guid_file *file, uint64_t guid);

/*
 * Adds GUIDs up to the next line that has none, and returns its first word, or all of it if it is
 * one of the names. Returns NULL at the end of the file, and once there are @most GUIDs.
 */
const char *guid_file_read(struct guid_file *file, size_t most);

#endif
