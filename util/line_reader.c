/* Loads a text file whole and cuts it into lines. */
#include "util/line_reader.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>

#include "util/alloc.h"
#include "util/work.h"

#define CHUNK	       65536
#define REPLACEMENT    0xfffd /* stands for a byte that is no character */
#define UTF8_BOM       "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS	       " \t\f\v"

/* A byte-order mark names the encoding. Without one, ICU takes UTF-8. */
static int decode(struct line_reader *reader, size_t length, struct error *err)
{
	UErrorCode status = U_ZERO_ERROR;
	char *bytes = reader->text;
	size_t room = MIN(length * U8_LENGTH(REPLACEMENT), INT32_MAX), made;

	reader->text = xcalloc(room + 1, 1);
	made = ucnv_convert("UTF-8", ucnv_detectUnicodeSignature(bytes, length, NULL, &status),
			    reader->text, room, bytes, length, &status);
	free(bytes);
	if (U_FAILURE(status) || strlen(reader->text) != made)
		return error_set(err, "%s: not a text file; if it is compressed, unpack it first",
				 reader->name);
	return 0;
}

static int load(struct line_reader *reader, FILE *in, unsigned max_mib, struct error *err)
{
	size_t limit = (size_t)max_mib << 20, length = 0, capacity = 0, got = 1;
	struct stat st;
	bool too_large = !fstat(fileno(in), &st) && (size_t)st.st_size > limit;

	while (got && !too_large) {
		reader->text = xgrow(reader->text, &capacity, length + CHUNK, 1);
		got = fread(reader->text + length, 1, CHUNK, in);
		length += got;
		too_large = length > limit;
	}
	if (too_large)
		return error_set(err, "%s: larger than the limit of %u MiB", reader->name, max_mib);
	if (ferror(in))
		return error_set(err, "%s: %s", reader->name, strerror(errno));
	return decode(reader, length, err);
}

int line_reader_open(struct line_reader *reader, FILE *in, const char *name, unsigned max_mib,
		     struct error *err)
{
	work_steps += WORK_UNBOUNDED;
	*reader = (struct line_reader){ .name = name };
	if (load(reader, in, max_mib, err)) {
		line_reader_close(reader);
		return -1;
	}
	reader->next = reader->text;
	if (!strncmp(reader->next, UTF8_BOM, strlen(UTF8_BOM)))
		reader->next += strlen(UTF8_BOM);
	return 0;
}

int line_reader_open_path(struct line_reader *reader, const char *path, unsigned max_mib,
			  struct error *err)
{
	FILE *in = fopen(path, "re");
	int status;

	if (!in)
		return error_set(err, "%s: %s", path, strerror(errno));
	status = line_reader_open(reader, in, path, max_mib, err);
	fclose(in);
	return status;
}

int line_reader_open_named(struct line_reader *reader, const char *path, unsigned max_mib,
			   struct report *report)
{
	struct error err;

	if (line_reader_open_path(reader, path, max_mib, &err))
		return report_error(report, (struct place){ 0 }, "%s", err.text);
	if (reader->next[strspn(reader->next, BLANKS "\r\n")])
		return 0;
	line_reader_close(reader);
	return report_error(report, (struct place){ .file = path },
			    "the file is empty; restore it, or do not name it");
}

void line_reader_open_text(struct line_reader *reader, const char *name, const char *text)
{
	work_steps += WORK_UNBOUNDED;
	*reader = (struct line_reader){ .name = name, .text = xstrdup(text) };
	reader->next = reader->text;
}

char *line_reader_next(struct line_reader *reader)
{
	char *line = reader->next, *end = line + strcspn(line, "\r\n");

	if (!*line)
		return NULL;
	/* Terminal logs put several CRs before one LF; without an LF, a CR ends the line. */
	reader->next = end + strspn(end, "\r");
	reader->next += *reader->next == '\n';
	*end = '\0';
	reader->number++;
	reader->line = line;
	return line;
}

char *trim_blanks(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(BLANKS, end[-1]))
		*--end = '\0';
	return text + strspn(text, BLANKS);
}

void remove_escapes(char *line)
{
	char *to = strstr(line, "\033["), *from = to;

	while (from && *from) {
		if (!strncmp(from, "\033[", 2)) {
			from += 2 + strspn(from + 2, "0123456789;?");
			from += isalpha((unsigned char)*from) != 0;
		} else {
			*to++ = *from++;
		}
	}
	if (to)
		*to = '\0';
}

void restore_spaces(char *line)
{
	char *to = strstr(line, NO_BREAK_SPACE);

	for (const char *from = to; from && *from; from++) {
		bool no_break = !strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

		from += no_break;
		*to++ = no_break ? ' ' : *from;
	}
	if (to)
		*to = '\0';
}

static void cut_comment(char *line)
{
	bool quoted = false;
	char *to = line;

	for (const char *from = line; *from && (quoted || *from != '#'); from++) {
		bool no_break = !quoted && !strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

		quoted ^= *from == '"';
		from += no_break;
		*to++ = no_break ? ' ' : *from;
	}
	*to = '\0';
}

char *line_reader_next_content(struct line_reader *reader)
{
	for (char *line; (line = line_reader_next(reader));) {
		cut_comment(line);
		line = trim_blanks(line);
		if (*line)
			return line;
	}
	return NULL;
}

struct place line_reader_place(const struct line_reader *reader, const char *at)
{
	return place_in_line(reader->name, reader->number, reader->line, at);
}

void line_reader_close(struct line_reader *reader)
{
	free(reader->text);
	reader->text = reader->line = reader->next = NULL;
}
