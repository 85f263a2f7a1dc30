/* Listening addresses and Host headers. */
#include "sm/config/http_address.h"

#include "tests/unit/unit.h"

TEST(an_address_is_on_loopback_unless_another_is_named)
{
	static const struct {
		const char *text, *host;
		unsigned port;
	} good[] = {
		{ "9315", "127.0.0.1", 9315 },	 { ":9315", "127.0.0.1", 9315 },
		{ "0", "127.0.0.1", 0 },	 { "0.0.0.0:80", "0.0.0.0", 80 },
		{ "[::1]:65535", "::1", 65535 }, { "sm-1.example:1", "sm-1.example", 1 },
	};
	static const char *const bad[] = { "",		":",	       "65536", "0x50", "-1",
					   "localhost", "::1:80",      "[::1]", "[::1", "[x]:80",
					   "a:80:1",	"http://a:80", "a b:80" };
	struct http_address address;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		ck_assert_msg(!http_address_parse(good[i].text, &address, &err), "%s", err.text);
		ck_assert_str_eq(address.host, good[i].host);
		ck_assert_uint_eq(address.port, good[i].port);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(http_address_parse(bad[i], &address, &err), "took \"%s\"", bad[i]);
}

TEST(a_host_header_must_be_an_address_or_a_known_name)
{
	static const char *const good[] = { "127.0.0.1:80", "192.0.2.1", "[::1]:80",
					    "LocalHost:1",  "SM1:80",	 "sm2.example" };
	static const char *const bad[] = { "",
					   ":80",
					   "sm",
					   "sm1.other.example",
					   "localhost.example",
					   "127.0.0.1.example",
					   "localhost:80@example",
					   "localhost/x" };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		ck_assert_msg(http_host_is_allowed(good[i], "sm1, sm2.example,"), "refused \"%s\"",
			      good[i]);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!http_host_is_allowed(bad[i], "sm1, sm2.example,"), "took \"%s\"",
			      bad[i]);
}
