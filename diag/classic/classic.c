/* The classic tools' common flags and their defaults. */
#include "diag/classic/classic.h"

#include <string.h>

#include "diag/classic/cache.h"
#include "diag/classic/settings.h"
#include "util/alloc.h"
#include "util/text.h"

static bool has_flag(const struct option *flags, int code)
{
	while (flags->name && flags->val != code)
		flags++;
	return flags->name;
}

static bool has_no_effect(int code, const char *own_letters)
{
	return code == FLAG_NO_EFFECT ||
	       (code > 0 && code < FLAG_HELP && strchr(NO_EFFECT_LETTERS, code) &&
		!strchr(own_letters, code));
}

int tool_next_flag(struct tool *tool, const char *letters, const struct option *flags)
{
	struct line all;

	line_format(&all, "%s" NO_EFFECT_LETTERS, letters);
	for (;;) {
		int code = command_next_flag(tool->call, all.text, flags);

		if (code == 'V') {
			printf("%s (weft " PACKAGE_VERSION ")\n", tool->call->command->name);
			exit(EXIT_SUCCESS);
		}
		if (has_no_effect(code, letters))
			continue;
		if (code == FLAG_WINDOW || (code == 'o' && has_flag(flags, FLAG_WINDOW))) {
			tool->window = command_number(tool->call, "-o", optarg, 0, UINT32_MAX);
			continue;
		}
		if (code == FLAG_LOAD_CACHE)
			tool->cache_path = optarg;
		else if (code == 'z')
			tool->settings_path = optarg;
		else if (!source_take_flag(tool->call, &tool->source, code))
			return code;
		tool->port_flags |= code < FLAG_OWN;
	}
}

void tool_take_address_flag(struct tool *tool, int code)
{
	if (code == 's' || code == FLAG_SM_PORT)
		tool->sm_lid = command_number(tool->call, "--sm_port", optarg, 1, LID_UNICAST_MAX);
	else
		tool->addressing = code == 'D' ? ADDRESS_DIRECT :
				   code == 'G' ? ADDRESS_GUID :
						 ADDRESS_ANY;
}

const char *tool_next_argument(const struct tool *tool)
{
	return optind < tool->call->argc ? tool->call->argv[optind++] : NULL;
}

const char *tool_need_argument(const struct tool *tool, const char *what)
{
	const char *word = tool_next_argument(tool);

	if (!word)
		command_usage_error(tool->call, "name %s", what);
	return word;
}

/*
 * Flags win. The file is shared with other tools, so its other keys are not ours to judge. Only a
 * bad Port stops a tool, because the default port may be on another subnet.
 */
static int take_setting(const char *name, const char *value, void *arg, struct error *err)
{
	struct tool *tool = arg;
	struct source *source = &tool->source;
	uint64_t number = 0;
	bool sound = true;

	if (!strcmp(name, "CA") && !source->wish.device) {
		source->wish.device = tool->settings_device = xstrdup(value);
	} else if (!strcmp(name, "Port") && !source->wish.num) {
		if (!text_to_number(value, NODE_MAX_PORTS, &number))
			return error_set(err, "the value of Port is not a port's number");
		source->wish.num = number;
	} else if (!strcmp(name, "timeout") && !source->timeout_ms) {
		sound = text_to_number(value, SOURCE_LONGEST_TIMEOUT_MS, &number);
		source->timeout_ms = number;
	} else if (!strcmp(name, "m_key") && !source->m_key) {
		sound = text_to_number(value, UINT64_MAX, &source->m_key);
	} else if (!strcmp(name, "sa_key")) {
		sound = text_to_number(value, UINT64_MAX, &tool->sa_key);
	}
	if (sound)
		return 0;
	error_format(err, "the value of %s is not a number in its range", name);
	return SETTING_SKIPPED;
}

int tool_open(struct tool *tool)
{
	if (tool->session)
		return 0;
	if (settings_read(tool->settings_path, SETTINGS_FOLDER "/ibdiag.conf", take_setting, tool,
			  &tool->err))
		return -1;
	tool->session = source_session(tool->call, &tool->source, &tool->err);
	if (tool->session && tool->window)
		mad_session_set_window(tool->session, tool->window);
	return tool->session ? 0 : -1;
}

struct fabric *tool_read_cache(struct tool *tool, const char *path)
{
	struct fabric *fabric = cache_read(path, &tool->err);

	source_read_names(tool->call, &tool->source);
	if (fabric)
		source_rename_all(&tool->source, fabric);
	return fabric;
}

struct fabric *tool_fabric(struct tool *tool)
{
	if (tool->cache_path && tool->source.from)
		command_usage_error(tool->call, "--load-cache and --from do not go together");
	if (tool->cache_path && !tool->source.fabric)
		tool->source.fabric = tool_read_cache(tool, tool->cache_path);
	if (tool->cache_path)
		return tool->source.fabric;
	if (tool->source.from && (tool->port_flags || tool->sm_lid))
		command_usage_error(
			tool->call,
			"a file is read without a local port, so -C, -P, -s, -t, -y and -z do not go with it");
	if (!tool->source.from && tool_open(tool))
		return NULL;
	return source_fabric(tool->call, &tool->source, &tool->err);
}

int tool_ask(struct tool *tool, struct smp_question *questions, size_t count)
{
	mad_session_ask(tool->session, questions, count);
	for (size_t i = 0; i < count; i++)
		if (smp_question_check(&questions[i], &tool->err))
			return -1;
	return 0;
}

int tool_get(struct tool *tool, const struct smp_route *route, uint16_t attribute,
	     uint32_t modifier, void *data)
{
	return mad_session_get(tool->session, route, attribute, modifier, data, &tool->err);
}

int tool_fail(struct tool *tool, const char *stock_words)
{
	if (stock_words && !tool->call->json)
		printf("%s: iberror: failed: %s\n", tool->call->command->name, stock_words);
	fflush(stdout);
	command_fail(&tool->err);
	return EXIT_CLASSIC_FAILURE;
}

const void *find_operation(const void *rows, size_t count, size_t size, const char *word)
{
	for (size_t i = 0; i < count; i++) {
		const struct operation_name *name = (const void *)((const char *)rows + i * size);

		if (!strcasecmp(word, name->whole) || !strcasecmp(word, name->alias))
			return name;
	}
	return NULL;
}

int tool_fail_unknown(struct tool *tool, const char *name)
{
	struct line words;

	error_format(&tool->err, "there is no operation \"%.40s\"; see weft %s --help", name,
		     tool->call->command->name);
	line_format(&words, "operation '%.40s' not supported", name);
	text_make_printable(words.text);
	return tool_fail(tool, words.text);
}

int tool_fail_operation(struct tool *tool, const char *name, const char *stock_words)
{
	struct line words;

	line_format(&words, "operation %s: %s", name, stock_words);
	return tool_fail(tool, words.text);
}

int tool_finish(struct tool *tool, int status)
{
	fabric_destroy(tool->seen);
	source_close(&tool->source);
	free(tool->settings_device);
	return status;
}
