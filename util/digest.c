/* The only file that knows which library does the hashing. */
#include "util/digest.h"

#include <nettle/hmac.h>
#include <nettle/sha2.h>

void digest_of(const void *data, size_t size, uint8_t digest[DIGEST_SIZE])
{
	struct sha256_ctx context;

	sha256_init(&context);
	sha256_update(&context, size, data);
	sha256_digest(&context, DIGEST_SIZE, digest);
}

void digest_keyed(const void *key, size_t key_size, const void *data, size_t size,
		  uint8_t digest[DIGEST_SIZE])
{
	struct hmac_sha256_ctx context;

	hmac_sha256_set_key(&context, key_size, key);
	hmac_sha256_update(&context, size, data);
	hmac_sha256_digest(&context, DIGEST_SIZE, digest);
}
