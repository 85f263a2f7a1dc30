/* Reads lists of GUIDs, and leaves it to the caller what a line without one means. */
#include "fabric/guid_file.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

#define GUID_DIGITS 16

bool guid_file_parse(const char *word, uint64_t *guid)
{
	if (strspn(word, "0123456789abcdefABCDEF") == GUID_DIGITS && !word[GUID_DIGITS])
		*guid = strtoull(word, NULL, 16);
	else if (!text_to_number(word, UINT64_MAX, guid))
		return false;
	return *guid;
}

void guid_file_add(struct guid_file *file, uint64_t guid)
{
	file->guids = xgrow(file->guids, &file->capacity, file->count + 1, sizeof(guid));
	file->guids[file->count++] = guid;
}

const char *guid_file_read(struct guid_file *file, size_t most)
{
	uint64_t guid;

	for (char *line; file->count < most && (line = line_reader_next_content(file->reader));) {
		if (json_object_get(file->names, line))
			return line;
		/* A spreadsheet writes an empty cell as a separator alone. */
		line += strspn(line, GUID_FILE_SEPARATORS);
		line[strcspn(line, GUID_FILE_SEPARATORS)] = '\0';
		if (guid_file_parse(line, &guid))
			guid_file_add(file, guid);
		else if (*line)
			return line;
	}
	return NULL;
}
