/* Prints the option table as etc/weft.conf, or as the lists of keys in weft.conf(5). */
#include <stdlib.h>
#include <string.h>

#include "sm/config/options.h"

#define WIDTH 78

/* Prints @text in lines that begin with @prefix. In a manual, it is escaped. */
static void wrap(const char *prefix, const char *text, bool is_manual)
{
	size_t column = 0;

	while (*text) {
		size_t length = strcspn(text, " ");

		if (column && column + length >= WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%s", column ? " " : prefix) + length;
		for (; length; length--, text++)
			printf(is_manual && *text == '-' ? "\\%c" : "%c", *text);
		text += strspn(text, " ");
	}
	putchar('\n');
}

static const char *placeholder(const struct option_row *row)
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
	};

	return row->argument ? row->argument : names[row->type];
}

static void print_sample(void)
{
	puts("# weftd's settings, in the syntax of opensm.conf. None is needed. Each is shown\n"
	     "# with its default, or with what it takes in capitals. See weft.conf(5).\n"
	     "#\n"
	     "# A partitions.conf or qos-policy.conf beside this file is read without being\n"
	     "# named. After a change, run \"weft reload\". If this file holds keys, let only\n"
	     "# weftd read it.");
	for_each_option(row) {
		if (row->section)
			printf("\n### %s\n", row->section);
		if (row->flag_only)
			continue;
		putchar('\n');
		wrap("# ", row->help, false);
		if (row->needs_restart)
			puts("# (a change needs a restart)");
		printf("#%s %s\n", row->key, row->initial ? row->initial : placeholder(row));
	}
}

static void print_entry(const struct option_row *row)
{
	struct error facts = { "" };

	printf(".TP\n.BI %s \" %s\"\n", row->key, placeholder(row));
	wrap("", row->help, true);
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
	wrap("", facts.text, true);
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
		wrap("", refused->what, true);
	}
	puts(".SH KEYS WITHOUT EFFECT\nThese are accepted, and counted in one line of the log.");
	for (struct foreign_key key = { 0 }; foreign_key_next(&key); group = key.group) {
		if (key.group != group) {
			puts(".PP");
			wrap("", key.group->why, true);
			puts(".IP");
		}
		printf("%s%s\n", key.key, *key.next ? "," : ".");
	}
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "sample")) {
		print_sample();
	} else if (argc == 2 && !strcmp(argv[1], "manual")) {
		print_manual();
	} else {
		fputs("Usage: describe sample|manual\n", stderr);
		return EXIT_USAGE;
	}
	return EXIT_SUCCESS;
}
