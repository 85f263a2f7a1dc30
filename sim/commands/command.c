/* Words of the command line, and files that are installed with the program. */
#include "sim/commands/command.h"

#include <libgen.h>
#include <string.h>

#include "util/alloc.h"

const char *take_option(char ***words, const char *name)
{
	const char *word = **words;
	size_t length = strlen(name) + 2;

	if (strncmp(word, "--", 2) != 0 || strncmp(word + 2, name, length - 2) != 0 ||
	    (word[length] && word[length] != '='))
		return NULL;
	++*words;
	if (word[length])
		return word + length + 1;
	return **words ? *(*words)++ : "";
}

bool wants_help(char **words)
{
	for (; *words && strcmp(*words, "--") != 0; words++)
		if (!strcmp(*words, "--help") || !strcmp(*words, "-h"))
			return true;
	return false;
}

char *find_beside_self(const char *const *places, const char *name)
{
	char *self = realpath("/proc/self/exe", NULL), *found = NULL;
	const char *folder = self ? dirname(self) : NULL;

	for (; folder && *places && !found; places++) {
		char *path = xasprintf("%s/%s/%s", folder, *places, name);

		found = realpath(path, NULL);
		free(path);
	}
	free(self);
	return found;
}
