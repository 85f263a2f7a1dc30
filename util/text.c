/* Text from the fabric and from users. Independent of the locale, which a service lacks. */
#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/utf8.h>

#define LONGEST_WORD 64

/* Not a control character, nor one that ends a line or turns the direction of writing. */
static bool is_printable(UChar32 code)
{
	return code >= 0x20 && !(code >= 0x7f && code < 0xa0) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069);
}

void text_make_printable(char *text)
{
	for (int32_t start = 0, end = 0; text[start]; start = end) {
		UChar32 code;

		U8_NEXT(text, end, -1, code);
		if (!is_printable(code))
			memset(text + start, '?', end - start);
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

bool text_take_number(char **rest, uint64_t max, uint64_t *value)
{
	const char *word = strtok_r(*rest, " \t", rest);

	return word && text_to_number(word, max, value);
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
