/* Prints the option table as the lists of keys in weft.conf(5). */
#include <stdlib.h>
#include <string.h>

#include "sm/config/options.h"

#define WIDTH 78

/* Prints @text in lines, escaped for a manual. */
static void wrap(const char *text)
{
	size_t column = 0;

	while (*text) {
		size_t length = strcspn(text, " ");

		if (column && column + length >= WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%s", column ? " " : "") + length;
		for (; length; length--, text++)
			printf(*text == '-' ? "\\%c" : "%c", *text);
		text += strspn(text, " ");
	}
	putchar('\n');
}

static void print_entry(const struct option_row *row)
{
	struct error facts = { "" };

	printf(".TP\n.BI %s \" %s\"\n", row->key, option_placeholder(row));
	wrap(row->help);
	if (row->type == OPTION_NUMBER && row->max < UINT32_MAX)
		error_format(&facts, "; %u to %u", (unsigned)row->min, (unsigned)row->max);
	if (row->initial)
		error_format(&facts, "%s; default %s", facts.text, row->initial);
	if (row->flag)
		error_format(&facts, "%s; flag --%s", facts.text, row->flag);
	if (row->needs_restart)
		error_format(&facts, "%s; needs a restart", facts.text);
	if (!facts.text[0])
		return;
	error_format(&facts, "(%s)", facts.text + strlen("; "));
	wrap(facts.text);
}

static void print_manual(void)
{
	const struct foreign_group *group = NULL;

	puts(".SH KEYS");
	for_each_option(row) {
		if (row->section)
			printf(".SS %s\n", row->section);
		if (!row->flag_only)
			print_entry(row);
	}
	puts(".SH KEYS THAT ARE REFUSED\n"
	     "These ask for protection that Weft does not give,\n"
	     "and are errors unless they are off.");
	for (const struct refused_key *refused = refused_keys; refused->key; refused++) {
		printf(".TP\n.B %s\n", refused->key);
		wrap(refused->what);
	}
	puts(".SH KEYS WITHOUT EFFECT\nThese are accepted, and counted in one line of the log.");
	for (struct foreign_key key = { 0 }; foreign_key_next(&key); group = key.group) {
		if (key.group != group) {
			puts(".PP");
			wrap(key.group->why);
			puts(".IP");
		}
		printf("%s%s\n", key.key, *key.next ? "," : ".");
	}
}

int main(void)
{
	print_manual();
	return EXIT_SUCCESS;
}
