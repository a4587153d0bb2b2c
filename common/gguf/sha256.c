/* Hashes files with libcrypto. It is loaded at first use, which spares a header check the wait. */
#include "gguf/sha256.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#include "base/dynlib.h"
#include "base/file.h"
#include "base/interrupt.h"

/* Small enough to stay in the CPU's cache between the read and the hash. */
#define BUFFER_BYTES (128 * KIB)
#define PROGRESS_STEP (64 * MIB)

#define STRING(x) #x
#define SONAME(version) "libcrypto.so." STRING(version)

#define CRYPTO_SYMBOLS(X)    \
	X(EVP_MD_CTX_new)    \
	X(EVP_MD_CTX_free)   \
	X(EVP_sha256)        \
	X(EVP_DigestInit_ex) \
	X(EVP_DigestUpdate)  \
	X(EVP_DigestFinal_ex)
#define CRYPTO_ROW(name) {#name, &crypto.name},

static struct crypto {
	CRYPTO_SYMBOLS(DYNLIB_MEMBER)
} crypto;

static int start(struct sha256 *hash, struct error *err)
{
	static const struct dynlib_symbol symbols[] = {CRYPTO_SYMBOLS(CRYPTO_ROW){0}};
	const int r = crypto.EVP_DigestFinal_ex
			      ? 0
			      : dynlib_load(SONAME(OPENSSL_SHLIB_VERSION), symbols, err);

	if (r < 0)
		return r;
	hash->buffer = xmalloc(BUFFER_BYTES);
	hash->context = must_exist(crypto.EVP_MD_CTX_new());
	if (!crypto.EVP_DigestInit_ex(hash->context, crypto.EVP_sha256(), NULL))
		return error_set(err, -ENOTSUP, "libcrypto offers no SHA-256");
	return 0;
}

int sha256_extend(struct sha256 *hash, int fd, const char *path, int64_t end, struct error *err)
{
	const int r = hash->context ? 0 : start(hash, err);

	while (r == 0 && hash->done < end) {
		const size_t len = (size_t)MIN(end - hash->done, BUFFER_BYTES);
		const ssize_t n = TEMP_FAILURE_RETRY(pread(fd, hash->buffer, len, hash->done));

		if (n < 0)
			return error_errno(err, "%s cannot be read", path);
		if (n == 0)
			return error_set(err, -ENODATA, "%s shrank while it was read", path);
		crypto.EVP_DigestUpdate(hash->context, hash->buffer, (size_t)n);
		hash->done += n;
	}
	return r;
}

void sha256_finish(struct sha256 *hash, struct digest *ret)
{
	unsigned char bytes[SHA256_HEX / 2] = {0};

	crypto.EVP_DigestFinal_ex(hash->context, bytes, NULL);
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(ret->hex + 2 * i, 3, "%02x", bytes[i]);
}

void sha256_done(struct sha256 *hash)
{
	if (hash->context)
		crypto.EVP_MD_CTX_free(hash->context);
	free(hash->buffer);
}

int sha256_file(const char *path, progress_fn *progress, struct digest *ret, struct error *err)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	CLEANUP(sha256_done) struct sha256 hash = {0};
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return error_errno(err, "%s", path);
	posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	do {
		const int64_t end = MIN(hash.done + PROGRESS_STEP, st.st_size);
		const int r = interrupted() ? error_set(err, -EINTR, "interrupted")
					    : sha256_extend(&hash, fd, path, end, err);

		if (r < 0)
			return r;
		if (progress)
			progress("hashing", path, hash.done, st.st_size);
	} while (hash.done < st.st_size);
	sha256_finish(&hash, ret);
	return 0;
}
