/* Writes the settings as a file that -F reads. With none given, that is the installed weft.conf. */
#include "sm/config/options.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WIDTH 78

const char *option_placeholder(const struct option_row *row)
{
	static const char *const names[] = {
		[OPTION_BOOL] = "TRUE|FALSE",
		[OPTION_NUMBER] = "N",
		[OPTION_HEX] = "HEX",
		[OPTION_SECRET] = "KEY",
		[OPTION_LIMIT] = "N",
		[OPTION_CHOICE] = "HOW",
		[OPTION_TEXT] = "TEXT",
		[OPTION_FILE] = "FILE",
		[OPTION_GUIDS] = "GUID,...",
		[OPTION_SL2VL] = "VL,...",
		[OPTION_VLARB] = "VL:WEIGHT,...",
		[OPTION_PORT_MASK] = "HEX",
		[OPTION_CC_ENTRY] = "SHIFT:MULTIPLIER",
		[OPTION_CC_TABLE] = "SHIFT:MULTIPLIER,...",
		[OPTION_BY_SL] = "SL N",
	};

	return row->argument ? row->argument : names[row->type];
}

static void write_comment(FILE *out, const char *text)
{
	size_t column = 0;

	while (*text) {
		int length = strcspn(text, " ");

		if (column && column + length >= WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%s%.*s", column ? " " : "# ", length, text);
		text += length + strspn(text + length, " ");
	}
	fputc('\n', out);
}

static void write_row(FILE *out, const struct sm_config *config, const struct option_row *row)
{
	const struct config_source *source = option_source(config, row);
	const char *value = source->flag_value ? source->flag_value : source->file_value;
	const struct cc_by_sl *by_sl = option_member(config, row);

	fputc('\n', out);
	write_comment(out, row->help);
	if (row->needs_restart)
		fputs("# (a change needs a restart)\n", out);
	if (!value)
		fprintf(out, "#%s %s\n", row->key,
			row->initial ? row->initial : option_placeholder(row));
	else if (row->type != OPTION_BY_SL)
		fprintf(out, "%s %s\n", row->key, value);
	for (unsigned sl = 0; value && row->type == OPTION_BY_SL && sl < CC_NUM_SLS; sl++)
		if (!sl || by_sl->values[sl])
			fprintf(out, "%s %u %u\n", row->key, sl, by_sl->values[sl]);
}

/* A file that is there may be OpenSM's, with keys that would be lost. Returns NULL with errno. */
static FILE *create(const struct sm_config *config, const char *path)
{
	mode_t mode = 0644;
	struct stat st;
	FILE *out;
	int fd;

	for_each_option(row)
		if (row->type == OPTION_SECRET && *(uint64_t *)option_member(config, row) > 1)
			mode = 0600;
	if (!stat(path, &st) && S_ISREG(st.st_mode) && st.st_size) {
		errno = EEXIST;
		return NULL;
	}
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
	out = fd < 0 ? NULL : fdopen(fd, "w");
	if (fd >= 0 && !out)
		close(fd);
	return out;
}

int config_write_template(const struct sm_config *config, const char *path, struct error *err)
{
	FILE *out = create(config, path);

	if (!out)
		return error_set(err, "cannot create %s: %s", path, strerror(errno));
	fputs("# weftd's settings, in the syntax of opensm.conf. None is needed. Each is shown\n"
	      "# with its default, or with what it takes in capitals. See weft.conf(5).\n"
	      "#\n"
	      "# A partitions.conf or qos-policy.conf beside this file is read without being\n"
	      "# named. After a change, run \"weft reload\". If this file holds keys, let only\n"
	      "# weftd read it.\n",
	      out);
	for_each_option(row) {
		if (row->section)
			fprintf(out, "\n### %s\n", row->section);
		if (!row->flag_only)
			write_row(out, config, row);
	}
	if (ferror(out) | fclose(out))
		return error_set(err, "cannot write %s: %s", path, strerror(errno));
	return 0;
}
