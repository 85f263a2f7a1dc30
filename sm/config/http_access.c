/* Reads the tokens and the certificates, and checks those that clients show. */
#include "sm/config/http_access.h"

#include <gnutls/x509.h>
#include <nettle/memops.h>
#include <string.h>
#include <sys/stat.h>

#include "util/alloc.h"
#include "util/line_reader.h"

#define FILE_MAX_MIB   1
#define MOST_TOKENS    1000
#define SHORTEST_SOUND 16
#define LONGEST_CHAIN  8

#define BLANKS " \t"

const struct http_token *http_access_find_token(const struct http_access *access,
						const void *secret, size_t size)
{
	uint8_t digest[DIGEST_SIZE];
	size_t number = 0;

	digest_of(secret, size, digest);
	for (size_t i = 0; i < access->num_tokens; i++)
		number += (i + 1) * memeql_sec(digest, access->tokens[i].digest, sizeof(digest));
	return number ? &access->tokens[number - 1] : NULL;
}

static bool is_plain(const char *secret)
{
	while (*secret > ' ' && *secret <= '~')
		secret++;
	return !*secret;
}

static char *unquoted(char *word)
{
	size_t length = strlen(word);

	if (length < 3 || !strchr("\"'", *word) || word[length - 1] != *word)
		return word;
	word[length - 1] = '\0';
	return word + 1;
}

/* No message repeats a word of the line, since any of them may be the secret. */
static const char *add_token(struct http_access *access, char *const *words, size_t count)
{
	struct http_token *token = &access->tokens[access->num_tokens];
	const char *secret = words[count > 1];

	if (count > 3 || (count == 3 && strcasecmp(words[2], "read-only") != 0))
		return "expected a name, a token, and perhaps \"read-only\"";
	if (count == 2 && !strcasecmp(secret, "read-only"))
		return "expected a name before the token, since this one is read-only";
	/* Or else a heading would be a login, and a token that comes first would show in events. */
	if (count > 1 && strlen(secret) < SHORTEST_SOUND)
		return "expected a name, and then a token of at least 16 characters";
	if (count > 1 && strlen(words[0]) > HTTP_NAME_MAX)
		return "the name is longer than 64 bytes";
	if (!is_plain(secret))
		return "the token has a character that is not printable ASCII";
	if (http_access_find_token(access, secret, strlen(secret)))
		return "an earlier line has the same token";
	if (access->num_tokens == MOST_TOKENS)
		return "the file has more than 1000 tokens";
	snprintf(token->name, sizeof(token->name), "%s", count > 1 ? words[0] : "default");
	text_make_printable(token->name);
	digest_of(secret, strlen(secret), token->digest);
	token->is_read_only = count == 3;
	token->is_short = strlen(secret) < SHORTEST_SOUND;
	access->num_tokens++;
	return NULL;
}

/* A # may be part of a token, so only one that begins a word begins a comment. */
static size_t split(char *line, char *words[static 4])
{
	size_t count = 0;
	char *rest;

	for (char *word = strtok_r(line, BLANKS, &rest); word && *word != '#' && count < 4;
	     word = strtok_r(NULL, BLANKS, &rest))
		words[count++] = unquoted(word);
	return count;
}

static void read_tokens(struct http_access *access, const char *path, bool has_client_ca,
			struct report *report)
{
	struct place first_bare = { 0 };
	struct line_reader reader;
	size_t lines = 0;
	struct stat st;

	if (line_reader_open_named(&reader, path, FILE_MAX_MIB, report))
		return;
	access->tokens = xcalloc(MOST_TOKENS + 1, sizeof(*access->tokens));
	for (char *line; !report_is_full(report) && (line = line_reader_next(&reader));) {
		struct place place = { path, reader.number, 0 };
		char *words[4];
		size_t count = split(line, words);
		const char *complaint = count ? add_token(access, words, count) : NULL;

		lines += count > 0;
		if (count == 1 && !first_bare.line)
			first_bare = place;
		if (complaint)
			report_add(report, LOG_ERR, place, "%s", complaint);
		else if (count == 1 && strlen(words[0]) < SHORTEST_SOUND)
			report_warning(
				report, place,
				"this token has fewer than %d characters, so it can be guessed, and is taken only on loopback",
				SHORTEST_SOUND);
	}
	line_reader_close(&reader);
	if (first_bare.line && lines > 1)
		report_add(
			report, LOG_ERR, first_bare,
			"expected a name and a token; only a token that is alone in the file needs no name");
	if (!lines && !has_client_ca)
		report_warning(report, (struct place){ .file = path },
			       "the file has no token, so nobody can use the REST API");
	if (!stat(path, &st) && st.st_mode & S_IROTH)
		report_warning(
			report, (struct place){ .file = path },
			"every user of this host can read these tokens; run chmod o-r on the file");
}

/* As text, so that it may have been saved in any of the ways that other files may. */
static bool read_pem(const char *path, struct line_reader *reader, gnutls_datum_t *pem,
		     struct report *report)
{
	if (line_reader_open_named(reader, path, FILE_MAX_MIB, report))
		return false;
	*pem = (gnutls_datum_t){ (unsigned char *)reader->next, strlen(reader->next) };
	return true;
}

static void read_key_pair(struct http_access *access, const struct http_files *files,
			  struct report *report)
{
	const char *key_path = files->key ? files->key : files->certificate;
	struct line_reader readers[2];
	gnutls_datum_t certificate, key;
	int result;

	if (!read_pem(files->certificate, &readers[0], &certificate, report))
		return;
	if (read_pem(key_path, &readers[1], &key, report)) {
		result = gnutls_certificate_set_x509_key_mem(access->tls, &certificate, &key,
							     GNUTLS_X509_FMT_PEM);
		if (result < 0)
			report_add(
				report, LOG_ERR, (struct place){ .file = files->certificate },
				"cannot use this certificate with the key in %s; both must be PEM, and the key without a password: %s",
				key_path, gnutls_strerror(result));
		line_reader_close(&readers[1]);
	}
	line_reader_close(&readers[0]);
}

static void read_client_ca(struct http_access *access, const char *path, struct report *report)
{
	struct line_reader reader;
	gnutls_datum_t pem;

	if (!read_pem(path, &reader, &pem, report))
		return;
	access->has_client_ca =
		gnutls_certificate_set_x509_trust_mem(access->tls, &pem, GNUTLS_X509_FMT_PEM) > 0;
	if (!access->has_client_ca)
		report_add(report, LOG_ERR, (struct place){ .file = path },
			   "expected a certificate in PEM form, and found none");
	line_reader_close(&reader);
}

struct http_access *http_access_read(const struct sm_config *config, const struct http_files *files,
				     struct report *report)
{
	struct http_access *access = xmalloc(sizeof(*access));

	*access = (struct http_access){
		.has_api = files->tokens,
		.requires_login = config->http_require_login,
		.allowed_hosts =
			config->http_allowed_hosts ? xstrdup(config->http_allowed_hosts) : NULL,
		.rate_limit = config->http_rate_limit,
	};
	if (files->tokens)
		read_tokens(access, files->tokens, files->client_ca, report);
	if (!files->certificate)
		return access;
	if (gnutls_certificate_allocate_credentials(&access->tls))
		abort();
	read_key_pair(access, files, report);
	if (files->client_ca)
		read_client_ca(access, files->client_ca, report);
	return access;
}

struct http_access *http_access_hold(struct http_access *access)
{
	access->further_holders++;
	return access;
}

void http_access_release(struct http_access *access)
{
	if (!access || access->further_holders--)
		return;
	if (access->tls)
		gnutls_certificate_free_credentials(access->tls);
	free(access->allowed_hosts);
	free(access->tokens);
	free(access);
}

bool http_access_knows_client(const struct http_access *access, const gnutls_datum_t *chain,
			      unsigned length, char name[static HTTP_NAME_MAX + 1])
{
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0 };
	bool is_sound = access->has_client_ca && length && length <= LONGEST_CHAIN;
	gnutls_x509_crt_t certificates[LONGEST_CHAIN] = { 0 };
	gnutls_x509_trust_list_t trusted;
	unsigned faults = 0;

	for (unsigned i = 0; is_sound && i < length; i++)
		is_sound = !gnutls_x509_crt_init(&certificates[i]) &&
			   !gnutls_x509_crt_import(certificates[i], &chain[i], GNUTLS_X509_FMT_DER);
	if (is_sound) {
		gnutls_certificate_get_trust_list(access->tls, &trusted);
		is_sound = !gnutls_x509_trust_list_verify_crt2(trusted, certificates, length,
							       &purpose, 1, 0, &faults, NULL) &&
			   !faults;
	}
	if (is_sound && gnutls_x509_crt_get_dn_by_oid(certificates[0], GNUTLS_OID_X520_COMMON_NAME,
						      0, 0, name, &(size_t){ HTTP_NAME_MAX + 1 }))
		name[0] = '\0';
	if (is_sound)
		text_make_printable(name);
	for (unsigned i = 0; i < LONGEST_CHAIN && certificates[i]; i++)
		gnutls_x509_crt_deinit(certificates[i]);
	return is_sound;
}
