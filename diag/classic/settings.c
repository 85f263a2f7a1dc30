/* Reads NAME=VALUE lines, with comments after '#'. */
#include "diag/classic/settings.h"

#include <string.h>
#include <unistd.h>

#include "util/line_reader.h"
#include "util/log.h"

#define MAX_MIB 1

static int take_line(char *line, settings_taker *take, void *arg, struct error *err)
{
	char *value;

	line[strcspn(line, "#")] = '\0';
	value = strchr(line, '=');
	if (!value) {
		error_format(err, "expected NAME=VALUE");
		return *trim_blanks(line) ? SETTING_SKIPPED : 0;
	}
	*value++ = '\0';
	return take(trim_blanks(line), trim_blanks(value), arg, err);
}

int settings_read(const char *path, const char *usual_path, settings_taker *take, void *arg,
		  struct error *err)
{
	struct line_reader reader;
	int result = 0;

	if (!path && access(usual_path, R_OK))
		return 0;
	if (line_reader_open_path(&reader, path ? path : usual_path, MAX_MIB, err))
		return -1;
	for (char *line; !result && (line = line_reader_next(&reader));) {
		result = take_line(line, take, arg, err);
		if (result != SETTING_SKIPPED)
			continue;
		log_warning("%s:%u: %s; the line is skipped", reader.name, reader.number,
			    err->text);
		result = 0;
	}
	if (result)
		error_format(err, "%s:%u: %s", reader.name, reader.number, err->text);
	line_reader_close(&reader);
	return result;
}
