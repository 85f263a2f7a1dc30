/* Text from the fabric and from users. Independent of the locale, which a service lacks. */
#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/macros.h"

#define LONGEST_WORD 64

static bool is_printable(uint32_t code)
{
	return code >= 0x20 && !(code >= 0x7f && code < 0xa0) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069) &&
	       !(code >= 0xd800 && code <= 0xdfff) && code <= 0x10ffff;
}

/* Bytes in the printable UTF-8 character at @s, or 0 if there is none. */
static size_t printable_length(const unsigned char *s)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = *s >= 0xf0 ? 4 : *s >= 0xe0 ? 3 : 2;
	uint32_t code = *s & (0x7f >> length);

	if (*s < 0x80)
		return is_printable(*s);
	if (*s < 0xc0 || *s >= 0xf8)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	return code >= least[length] && is_printable(code) ? length : 0;
}

void text_make_printable(char *text)
{
	while (*text) {
		size_t length = printable_length((const unsigned char *)text);

		if (length)
			text += length;
		else
			*text++ = '?';
	}
}

bool text_to_number(const char *text, uint64_t max, uint64_t *value)
{
	bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, hex ? 16 : 10);
	return !errno && !*end && *value <= max;
}

size_t text_distance(const char *a, const char *b)
{
	size_t length = strlen(b), row[LONGEST_WORD + 1];

	if (length > LONGEST_WORD)
		return SIZE_MAX;
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			bool differs =
				tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
			size_t replace = diagonal + differs;

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

bool text_is_nearer(const char *word, const char *candidate, const char *best)
{
	size_t distance = text_distance(word, candidate);

	return distance <= 1 + strlen(candidate) / 4 &&
	       (!best || distance < text_distance(word, best));
}

void text_format(char *text, size_t size, const char *format, ...)
{
	struct line fresh;
	va_list args;

	va_start(args, format);
	vsnprintf(fresh.text, sizeof(fresh.text), format, args);
	va_end(args);
	snprintf(text, size, "%s", fresh.text);
}
