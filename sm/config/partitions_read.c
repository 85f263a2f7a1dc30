/*
 * The grammar of partitions.conf:
 *
 *	[name] [= pkey] {, flag} : {member [= membership] | mgid = gid {, flag} newline} ;
 *
 * After an error it goes on with the next member or statement, so that all are told at once.
 */
#include "sm/config/partition_rules.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "sm/config/options.h"
#include "sm/config/words.h"
#include "util/alloc.h"
#include "util/line_reader.h"
#include "util/text.h"

#define FILE_MAX_MIB 64
#define WORD_MAX     255
#define MARKS	     "=,:;"

enum token {
	TOKEN_END = 0,
	TOKEN_WORD = 'w',
	TOKEN_QUOTED = 'q',
	/* and each of MARKS */
};

struct parser {
	struct line_reader reader;
	struct report *report;
	struct partitions *partitions;
	const char *at, *end; /* of the token; NULL at the end of the file */
	int token;
	bool starts_line;
	struct place place;
	char word[WORD_MAX + 1];
	/* Of the statement being read. */
	unsigned index;
	enum membership usual;
	struct group_flags flags;
};

/* Generated files have very long lines, so the column is counted on, not from the start. */
static void move_to(struct parser *parser, const char *to)
{
	for (; parser->at < to; parser->at++)
		parser->place.column += ((unsigned char)*parser->at & 0xc0) != 0x80;
}

static void take_word(struct parser *parser, const char *start, size_t length)
{
	if (length > WORD_MAX)
		report_add(parser->report, LOG_ERR, parser->place,
			   "expected a word of at most %u bytes, found one of %zu", WORD_MAX,
			   length);
	length = MIN(length, WORD_MAX);
	memcpy(parser->word, start, length);
	parser->word[length] = '\0';
}

static void scan_token(struct parser *parser, const char *marks)
{
	const char *start = parser->at;
	size_t length = strcspn(start, marks);

	if (*start == '"') {
		length = strcspn(start + 1, "\"");
		if (!start[length + 1])
			report_add(parser->report, LOG_ERR, parser->place,
				   "expected a closing quote, found the end of the line");
		parser->token = TOKEN_QUOTED;
		take_word(parser, start + 1, length);
		parser->end = start + 1 + length + (start[length + 1] != '\0');
	} else {
		parser->token = length ? TOKEN_WORD : *start;
		take_word(parser, start, MAX(length, 1));
		trim_blanks(parser->word);
		parser->end = start + MAX(length, 1);
	}
}

/* A word ends at one of @marks, or with its line. */
static void advance_to(struct parser *parser, const char *marks)
{
	if (parser->end)
		move_to(parser, parser->end + strspn(parser->end, " \t"));
	parser->starts_line = !parser->end || !*parser->at;
	if (parser->starts_line) {
		parser->end = NULL;
		parser->at = report_is_full(parser->report) ?
				     NULL :
				     line_reader_next_content(&parser->reader);
		parser->token = TOKEN_END;
		if (!parser->at)
			return;
		parser->place = line_reader_place(&parser->reader, parser->at);
	}
	scan_token(parser, marks);
}

static void advance(struct parser *parser)
{
	advance_to(parser, MARKS);
}

static bool accept_mark(struct parser *parser, int mark)
{
	if (parser->token != mark)
		return false;
	advance(parser);
	return true;
}

static bool is_word(const struct parser *parser, const char *word)
{
	return parser->token == TOKEN_WORD && !strcasecmp(parser->word, word);
}

/* @known, if not NULL, ends with NULL and is searched for a suggestion. */
static int unexpected(struct parser *parser, const char *expected, const char *const *known)
{
	const char *nearest = NULL;

	if (parser->token == TOKEN_END)
		return report_error(parser->report, parser->place,
				    "expected %s, found the end of the file", expected);
	for (; known && *known; known++)
		if (text_is_nearer(parser->word, *known, nearest))
			nearest = *known;
	return report_error(parser->report, parser->place, "expected %s, found \"%.60s\"%s%s%s",
			    expected, parser->word, nearest ? "; did you mean " : "",
			    nearest ? nearest : "", nearest ? "?" : "");
}

static int read_number(struct parser *parser, const char *expected, uint64_t max, uint64_t *value)
{
	if (parser->token != TOKEN_WORD || !option_parse_number(parser->word, max, value))
		return unexpected(parser, expected, NULL);
	advance(parser);
	return 0;
}

/* OpenSM's own manual shortens limited to limi. */
static int read_membership(struct parser *parser, enum membership *membership)
{
	static const char *const names[] = { "limited", "full", "both", NULL };

	for (size_t i = 0; parser->token == TOKEN_WORD && names[i]; i++) {
		if (!strncasecmp(parser->word, names[i], strlen(parser->word))) {
			*membership = MEMBER_LIMITED + i;
			advance(parser);
			return 0;
		}
	}
	return unexpected(parser, "full, limited or both", names);
}

static int read_code(struct parser *parser, int (*convert)(const char *, uint8_t *, struct line *),
		     uint8_t *code)
{
	struct line expected;

	if (convert(parser->token == TOKEN_WORD ? parser->word : "", code, &expected))
		return unexpected(parser, expected.text, NULL);
	advance(parser);
	return 0;
}

enum flag {
	FLAG_INDX0,
	FLAG_IPOIB,
	FLAG_DEFMEMBER,
	FLAG_RATE, /* from here on, a group's too */
	FLAG_MTU,
	FLAG_SL,
	FLAG_SCOPE,
	FLAG_QKEY,
	FLAG_TCLASS,
	FLAG_FLOW_LABEL,
};

static const char *const flag_names[] = {
	"indx0", "ipoib", "defmember", "rate",	    "mtu", "sl",
	"scope", "Q_Key", "TClass",    "FlowLabel", NULL,
};

static int read_flag_value(struct parser *parser, enum flag flag, struct group_flags *flags)
{
	uint64_t number = 0;
	int result;

	switch (flag) {
	case FLAG_RATE:
		return read_code(parser, word_to_rate, &flags->group.rate);
	case FLAG_MTU:
		return read_code(parser, word_to_mtu, &flags->group.mtu);
	case FLAG_SL:
		result = read_number(parser, "an SL from 0 to 15", 15, &number);
		flags->group.sl = number;
		return result;
	case FLAG_SCOPE:
		result = read_number(parser, "a scope from 0 to 15", 15, &number);
		flags->scopes |= 1 << (number & 15);
		return result;
	case FLAG_QKEY:
		result = read_number(parser, "a Q_Key of 32 bits", UINT32_MAX, &number);
		flags->group.qkey = number;
		flags->has_qkey = true;
		return result;
	case FLAG_TCLASS:
		result = read_number(parser, "a traffic class from 0 to 255", UINT8_MAX, &number);
		flags->group.tclass = number;
		return result;
	case FLAG_FLOW_LABEL:
		result = read_number(parser, "a flow label of 20 bits", 0xfffff, &number);
		flags->group.flow_label = number;
		return result;
	default:
		return read_membership(parser, &parser->usual);
	}
}

/* The flag from @first on that the token names, or -1. */
static int find_flag(const struct parser *parser, enum flag first)
{
	for (int flag = first; flag_names[flag]; flag++)
		if (is_word(parser, flag_names[flag]))
			return flag;
	return is_word(parser, "qkey") ? FLAG_QKEY : -1;
}

/* Returns which it was, or -1. */
static int read_flag(struct parser *parser, enum flag first, struct group_flags *flags)
{
	int flag = find_flag(parser, first);

	if (flag < 0)
		return unexpected(parser,
				  first ? "rate, mtu, sl, scope, Q_Key, TClass or FlowLabel" :
					  "a flag such as ipoib, defmember, indx0, mtu or rate",
				  flag_names + first);
	advance(parser);
	if (flag < FLAG_DEFMEMBER)
		return flag;
	if (!accept_mark(parser, '='))
		return unexpected(parser, "\"=\" and a value", NULL);
	return read_flag_value(parser, flag, flags) ? -1 : flag;
}

/* Stops at one of @marks, at the end, or if @by_line with a new line. */
static void skip_to(struct parser *parser, const char *marks, bool by_line)
{
	while (parser->token != TOKEN_END && !strchr(marks, parser->token)) {
		advance(parser);
		if (by_line && parser->starts_line)
			break;
	}
}

static int read_pkey(struct parser *parser, uint16_t *pkey)
{
	uint64_t number;

	if (parser->token != TOKEN_WORD ||
	    !option_parse_number(parser->word, UINT16_MAX, &number) || !(number & PKEY_NUMBER_MASK))
		return unexpected(parser, "a P_Key from 0x0001 to 0x7fff, with or without 0x8000",
				  NULL);
	*pkey = number & PKEY_NUMBER_MASK;
	advance(parser);
	return 0;
}

static void open_partition(struct parser *parser, const char *name, uint16_t pkey,
			   struct place place)
{
	size_t count = parser->partitions->count;
	int index = partitions_open(parser->partitions, name, pkey);
	const char *first_name = parser->partitions->list[MAX(index, 0)].name;

	parser->index = MAX(index, 0);
	if (index < 0)
		report_add(parser->report, LOG_ERR, place, "a subnet has only %u partitions",
			   PKEY_NUMBER_MASK);
	else if (!pkey && parser->partitions->count > count)
		report_warning(
			parser->report, place,
			"partition \"%.60s\" has no P_Key, so it gets one that may change with the file",
			name);
	else if (index && *name && *first_name && strcasecmp(name, first_name) != 0)
		report_warning(parser->report, place,
			       "\"%.60s\" has the P_Key of \"%.60s\", so they are one partition",
			       name, first_name);
}

static void read_name(struct parser *parser)
{
	struct place place = parser->place;
	char name[WORD_MAX + 1] = "";
	uint16_t pkey = 0;
	uint64_t number;

	if (parser->token == TOKEN_WORD || parser->token == TOKEN_QUOTED) {
		memcpy(name, parser->word, sizeof(name));
		advance(parser);
	}
	if (accept_mark(parser, '=')) {
		if (read_pkey(parser, &pkey)) {
			skip_to(parser, ",:;", false);
			return;
		}
	} else if (isdigit((unsigned char)*name)) {
		if (option_parse_number(name, UINT16_MAX, &number))
			pkey = number & PKEY_NUMBER_MASK;
		if (!pkey)
			report_add(parser->report, LOG_ERR, place,
				   "expected a name or a P_Key, found \"%.60s\"", name);
		*name = '\0';
	} else if (strcasestr(name, " 0x") || strcasestr(name, "\t0x")) {
		report_add(parser->report, LOG_ERR, place,
			   "expected \"=\" between the name and the P_Key, found \"%.60s\"", name);
	} else if (!strcasecmp(name, "Default")) {
		pkey = PKEY_DEFAULT;
	}
	text_make_printable(name);
	if (parser->token == ',' || parser->token == ':')
		open_partition(parser, name, pkey, place);
}

/* As in OpenSM, each statement sets it, also one that names none. */
static void set_sl(struct parser *parser, struct place place)
{
	struct partition *partition = &parser->partitions->list[parser->index];

	if (partition->sl && partition->sl != parser->flags.group.sl)
		report_warning(
			parser->report, place,
			"this changes the SL of the partition's paths from %u to %u; repeat sl=%u to keep it",
			partition->sl, parser->flags.group.sl, partition->sl);
	partition->sl = parser->flags.group.sl;
}

static int read_definition(struct parser *parser)
{
	struct place place = parser->place;
	bool ipoib = false;

	parser->index = 0;
	parser->usual = MEMBER_LIMITED;
	parser->flags = group_flags_default();
	read_name(parser);
	while (accept_mark(parser, ',') && parser->token != ':') {
		int flag = read_flag(parser, FLAG_INDX0, &parser->flags);

		ipoib |= flag == FLAG_IPOIB;
		parser->partitions->list[parser->index].index0 |= flag == FLAG_INDX0;
		if (flag < 0)
			skip_to(parser, ",:;", false);
	}
	if (!accept_mark(parser, ':'))
		return unexpected(parser, "\",\" and a flag, or \":\" and the members", NULL);
	if (ipoib)
		partitions_add_group(parser->partitions, parser->index, NULL, &parser->flags,
				     place);
	set_sl(parser, place);
	return 0;
}

static int read_group(struct parser *parser)
{
	struct group_flags flags = group_flags_default();
	const struct partition_group *broadcast = &parser->flags.group;
	struct place place;
	uint8_t mgid[16];

	advance(parser);
	if (parser->token != '=')
		return unexpected(parser, "\"=\" and an MGID", NULL);
	advance_to(parser, ",;");
	place = parser->place;
	if (parser->token != TOKEN_WORD || inet_pton(AF_INET6, parser->word, mgid) != 1 ||
	    mgid[0] != 0xff)
		return unexpected(parser, "a multicast GID such as ff12:401b::1", NULL);
	if (mgid_is_ip(mgid)) {
		flags.group.mtu = broadcast->mtu;
		flags.group.rate = broadcast->rate;
	}
	advance(parser);
	while (!parser->starts_line && accept_mark(parser, ',') &&
	       (!parser->starts_line || find_flag(parser, FLAG_RATE) >= 0))
		if (read_flag(parser, FLAG_RATE, &flags) < 0)
			return -1;
	if (mgid_is_ip(mgid) &&
	    (flags.group.mtu != broadcast->mtu || flags.group.rate != broadcast->rate))
		report_add(
			parser->report, LOG_ERR, place,
			"expected the partition's mtu=%u and rate=%u for an IP group, found mtu=%u and rate=%u",
			broadcast->mtu, broadcast->rate, flags.group.mtu, flags.group.rate);
	partitions_add_group(parser->partitions, parser->index, mgid, &flags, place);
	return 0;
}

static int identify_member(struct parser *parser, struct member *member)
{
	static const char *const keywords[] = {
		"ALL_VCAS", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "ALL", "SELF", "mgid", NULL,
	};
	const char *word = parser->word;

	for (member->kind = MEMBERS_VCAS; member->kind <= MEMBERS_SELF; member->kind++)
		if (is_word(parser, keywords[member->kind]))
			return 0;
	if (parser->token != TOKEN_END && option_parse_number(word, UINT64_MAX, &member->guid) &&
	    member->guid)
		return 0;
	member->kind = MEMBERS_BY_NAME;
	if (parser->token == TOKEN_QUOTED && *word)
		return 0;
	if (parser->token == TOKEN_WORD && isdigit((unsigned char)*word))
		return unexpected(
			parser, "a port GUID: 0x and up to 16 hexadecimal digits, not all 0", NULL);
	return unexpected(
		parser,
		"a port GUID, a \"name pattern\" in quotes, ALL, SELF, mgid or the closing \";\"",
		keywords);
}

static int read_member(struct parser *parser)
{
	struct member member = { .membership = parser->usual };
	char pattern[WORD_MAX + 1];

	if (is_word(parser, "mgid"))
		return read_group(parser);
	if (identify_member(parser, &member))
		return -1;
	if (member.kind == MEMBERS_BY_NAME)
		member.pattern = memcpy(pattern, parser->word, sizeof(pattern));
	advance(parser);
	if (accept_mark(parser, '=') && parser->token != ',' && parser->token != ';' &&
	    read_membership(parser, &member.membership))
		return -1;
	partitions_add_member(parser->partitions, parser->index, &member);
	return 0;
}

static void read_members(struct parser *parser)
{
	while (!accept_mark(parser, ';')) {
		if (accept_mark(parser, ','))
			continue;
		if (parser->token == TOKEN_END) {
			unexpected(parser, "\";\" to end the partition", NULL);
			return;
		}
		if (read_member(parser)) {
			skip_to(parser, ",;", true);
		} else if (!parser->starts_line && parser->token != ',' && parser->token != ';') {
			unexpected(parser, "\",\" or \";\"", NULL);
			skip_to(parser, ",;", true);
		}
	}
}

static void read_statements(struct parser *parser)
{
	size_t statements = 0;

	for (advance(parser); parser->token != TOKEN_END;) {
		if (accept_mark(parser, ';'))
			continue;
		statements++;
		if (read_definition(parser))
			skip_to(parser, ";", false);
		else
			read_members(parser);
	}
	if (!statements && !report_is_full(parser->report))
		report_add(
			parser->report, LOG_ERR, (struct place){ .file = parser->reader.name },
			"the file defines no partition; for an open fabric, write \"Default=0x7fff, ipoib: ALL=full;\"");
}

static struct partitions *parse(struct parser *parser, bool allow_both)
{
	struct report *report = parser->report;
	size_t errors = report->errors;

	parser->partitions = partitions_create(allow_both);
	parser->partitions->path = xstrdup(parser->reader.name);
	parser->partitions->text = xstrdup(parser->reader.next);
	read_statements(parser);
	partitions_finish(parser->partitions, report);
	line_reader_close(&parser->reader);
	if (report->errors == errors && !report_is_full(report))
		return parser->partitions;
	partitions_free(parser->partitions);
	return NULL;
}

struct partitions *partitions_read(const char *path, bool allow_both, struct report *report)
{
	struct parser parser = { .report = report };

	return line_reader_open_named(&parser.reader, path, FILE_MAX_MIB, report) ?
		       NULL :
		       parse(&parser, allow_both);
}

struct partitions *partitions_parse(const char *name, const char *text, bool allow_both,
				    struct report *report)
{
	struct parser parser = { .report = report };

	line_reader_open_text(&parser.reader, name, text);
	return parse(&parser, allow_both);
}
