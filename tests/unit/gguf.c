/* The GGUF reader, on headers built here byte by byte. */
#include "test.h"

#include <endian.h>

#include "base/file.h"
#include "gguf/inspect.h"
#include "gguf/source.h"
#include "gguf/split.h"

enum {
	F32 = 0,
	Q8_0 = 8,
	Q2_0 = 42,
	IQ4_KS = 144,
	NO_SUCH_TYPE = 9999
};

struct image {
	struct strbuf bytes;
	size_t held;  /* reads beyond this answer -EAGAIN; 0 for no such limit */
	size_t piece; /* the most that one read gives; 0 for no such limit */
	size_t delivered;
	const struct gguf *sibling;
};

static void image_done(struct image *image)
{
	strbuf_done(&image->bytes);
}

#define IMAGE CLEANUP(image_done) struct image
#define MODEL CLEANUP(gguf_freep) struct gguf *

static void put(struct image *image, uint64_t value, size_t bytes)
{
	value = htole64(value);
	strbuf_add(&image->bytes, &value, bytes);
}

static void put_string(struct image *image, const char *s)
{
	put(image, strlen(s), 8);
	strbuf_puts(&image->bytes, s);
}

static void put_start(struct image *image, uint64_t tensors, uint64_t keys)
{
	strbuf_puts(&image->bytes, "GGUF");
	put(image, 3, 4);
	put(image, tensors, 8);
	put(image, keys, 8);
}

static void put_key(struct image *image, const char *name, enum gguf_value_type type)
{
	put_string(image, name);
	put(image, type, 4);
}

static void put_array(struct image *image, const char *name, enum gguf_value_type type,
		      uint64_t count)
{
	put_key(image, name, GGUF_ARRAY);
	put(image, type, 4);
	put(image, count, 8);
}

static void put_tensor(struct image *image, const char *name, uint64_t width, uint64_t rows,
		       uint32_t type, uint64_t offset)
{
	put_string(image, name);
	put(image, 2, 4);
	put(image, width, 8);
	put(image, rows, 8);
	put(image, type, 4);
	put(image, offset, 8);
}

static void put_data(struct image *image, size_t bytes)
{
	const size_t end = roundup(image->bytes.len, 32) + bytes;

	while (image->bytes.len < end)
		put(image, 0, 1);
}

static void put_model(struct image *image, unsigned tokens, const char *token)
{
	put_start(image, 2, 6);
	put_key(image, "general.architecture", GGUF_STRING);
	put_string(image, "demo");
	put_key(image, "demo.block_count", GGUF_U32);
	put(image, 3, 4);
	put_key(image, "demo.negative", GGUF_I16);
	put(image, (uint64_t)-2, 2);
	put_array(image, "demo.heads", GGUF_I32, 3);
	for (unsigned i = 0; i < 3; i++)
		put(image, 8 * (uint64_t)i, 4);
	put_array(image, "tokens", GGUF_STRING, tokens);
	for (unsigned i = 0; i < tokens; i++)
		put_string(image, token + i % 3);
	put_key(image, "last", GGUF_BOOL);
	put(image, 1, 1);
	put_tensor(image, "blk.12.attn_q.weight", 64, 3, Q8_0, 0);
	put_tensor(image, "output.weight", 8, 4, F32, 224);
	put_data(image, 224 + 128);
}

static ssize_t read_image(void *context, void *buffer, size_t len, uint64_t offset)
{
	struct image *image = context;
	const size_t end = image->held ?: image->bytes.len;

	if (offset >= end)
		return image->held ? -EAGAIN : 0;
	len = MIN(MIN(len, end - offset), image->piece ?: len);
	memcpy(buffer, image->bytes.data + offset, len);
	image->delivered += len;
	return (ssize_t)len;
}

/* Parses the image as a file of `size` bytes. NULL if that fails. */
static struct gguf *parse(struct image *image, uint64_t size, struct gguf_defect *defect)
{
	const struct gguf_source source = {"m.gguf", size, read_image, image, image->sibling};
	MODEL model = xcalloc(1, sizeof(*model));

	*defect = (struct gguf_defect){0};
	return gguf_add_shard(model, &source, defect) < 0 ? NULL : TAKE(model);
}

static struct gguf *parse_whole(struct image *image)
{
	struct gguf_defect defect;
	struct gguf *model = parse(image, image->bytes.len, &defect);

	assert_string_equal(defect.why.message, "");
	return model;
}

static void assert_malformed(struct image *image, const char *reason)
{
	struct gguf_defect defect;

	assert_null(parse(image, (uint64_t)1 << 40, &defect));
	assert_int_equal(defect.kind, GGUF_MALFORMED);
	assert_contains(defect.why.message, reason);
	strbuf_truncate(&image->bytes, 0);
}

TEST(looks_up_metadata_and_tensors)
{
	IMAGE image = {0};

	put_model(&image, 50000, "abcdef");
	MODEL model = parse_whole(&image);

	assert_string_equal(model->architecture, "demo");
	assert_int_equal(gguf_uint(model, ".block_count", 0), 3);
	assert_int_equal(gguf_uint(model, ".negative", 7), 7);
	assert_int_equal(gguf_uint(model, ".heads", 7), 7);
	assert_int_equal(gguf_uint(model, "general.architecture", 7), 7);
	assert_int_equal(gguf_uint(model, "last", 0), 1);
	assert_int_equal(gguf_layer_uint(model, ".heads", 2, 7), 16);
	assert_int_equal(gguf_layer_uint(model, ".heads", 3, 7), 7);
	assert_int_equal(gguf_layer_uint(model, ".block_count", 40, 7), 3);
	assert_int_equal(gguf_array_length(model, "tokens"), 50000);
	assert_null(gguf_string(model, "tokens"));
	assert_int_equal(gguf_tensor(model, "blk.12.attn_q.weight")->bytes, 3 * 2 * 34);
	assert_int_equal(gguf_tensor(model, "blk.12.attn_q.weight")->layer, 12);
	assert_int_equal(gguf_tensor(model, "output.weight")->layer, -1);
	assert_int_equal(gguf_tensor(model, "output.weight")->offset, image.bytes.len - 128);
	assert_int_equal(gguf_missing_bytes(model), 0);
}

TEST(reads_of_any_length_give_the_same)
{
	IMAGE image = {0};

	put_model(&image, 300, "abcdef");
	for (image.piece = 1; image.piece < 70; image.piece++) {
		MODEL model = parse_whole(&image);

		assert_int_equal(model->shards.items[0].whole_size, image.bytes.len);
	}
}

TEST(every_truncation_is_caught)
{
	IMAGE image = {0};

	put_model(&image, 40, "abcdef");
	for (size_t size = 0; size < image.bytes.len; size++) {
		struct gguf_defect defect;
		MODEL model = parse(&image, size, &defect);

		if (model)
			assert_int_equal(gguf_missing_bytes(model), image.bytes.len - size);
		else
			assert_int_equal(defect.kind, GGUF_CUT_HEADER);
	}
}

TEST(a_cut_inside_the_last_padding_is_caught)
{
	IMAGE image = {0};

	put_start(&image, 1, 0);
	put_tensor(&image, "t", 3, 1, F32, 0);
	put_data(&image, 32);
	for (size_t cut = 0; cut < 32; cut++) {
		struct gguf_defect defect;
		MODEL model = parse(&image, image.bytes.len - cut, &defect);

		assert_int_equal(gguf_missing_bytes(model), cut);
		assert_int_equal(gguf_has_all_tensors(model), cut <= 20);
	}
}

TEST(only_a_vocabulary_may_end_unpadded)
{
	for (int shard = 0; shard <= 1; shard++) {
		IMAGE image = {0};
		struct gguf_defect defect;

		put_start(&image, 0, 1);
		put_key(&image, shard ? "split.count" : "other", GGUF_U16);
		put(&image, 2, 2);

		MODEL model = parse(&image, image.bytes.len, &defect);

		assert_int_equal(gguf_missing_bytes(model), shard ? -image.bytes.len % 32 : 0);
	}
}

TEST(a_file_that_shrinks_is_truncated)
{
	IMAGE image = {0};
	struct gguf_defect defect;

	put_model(&image, 50000, "abcdef");
	const size_t size = image.bytes.len;

	strbuf_truncate(&image.bytes, size / 2);
	assert_null(parse(&image, size, &defect));
	assert_int_equal(defect.kind, GGUF_CUT_HEADER);
}

TEST(the_start_of_a_remote_file_is_enough)
{
	IMAGE image = {.held = 100};
	struct gguf_defect defect;

	put_model(&image, 40, "abcdef");
	assert_null(parse(&image, image.bytes.len, &defect));
	assert_int_equal(defect.code, -EAGAIN);

	image.held = image.bytes.len - 352;
	MODEL model = parse_whole(&image);

	assert_int_equal(model->tensors.n, 2);
}

TEST(a_siblings_vocabulary_is_not_read)
{
	IMAGE first = {0};
	IMAGE other = {0};
	struct gguf_defect defect;

	put_model(&first, 100000, "abcdef");
	MODEL sibling = parse_whole(&first);

	first.sibling = other.sibling = sibling;
	first.delivered = 0;
	MODEL again = parse_whole(&first);

	assert_int_equal(again->tensors.n, 2);
	assert_true(first.delivered < first.bytes.len / 10);

	put_model(&other, 100000, "abcdefg");
	assert_null(parse(&other, other.bytes.len, &defect));
}

TEST(unknown_types_are_sized_from_offsets)
{
	IMAGE image = {0};
	struct gguf_defect defect;

	put_start(&image, 3, 0);
	put_tensor(&image, "a", 256, 64, NO_SUCH_TYPE, 0);
	put_tensor(&image, "b", 256, 32, IQ4_KS, 6400);
	put_tensor(&image, "c", 256, 32, NO_SUCH_TYPE, 6400 + 32 * 140);
	put_data(&image, 6400 + 32 * 140 + 3200);
	MODEL model = parse(&image, image.bytes.len - 1, &defect);

	assert_null(gguf_tensor(model, "a")->type);
	assert_int_equal(gguf_tensor(model, "a")->bytes, 6400);
	assert_string_equal(gguf_tensor(model, "b")->type->fork, "ik_llama.cpp");
	assert_int_equal(gguf_tensor(model, "c")->bytes, 3200);
	assert_int_equal(gguf_missing_bytes(model), 1);
	assert_false(model->shards.items[0].end_unknown);
}

TEST(a_number_that_a_fork_reuses_is_an_unknown_type)
{
	IMAGE image = {0};

	put_start(&image, 2, 0);
	put_tensor(&image, "a", 128, 32, Q2_0, 0);
	put_tensor(&image, "b", 256, 32, Q2_0, 1088);
	put_data(&image, 1088 + 2176);
	MODEL model = parse_whole(&image);

	assert_null(gguf_tensor(model, "b")->type);
	assert_int_equal(gguf_tensor(model, "b")->bytes, 2176);
	assert_true(model->shards.items[0].end_unknown);
}

TEST(hostile_metadata_is_refused)
{
	IMAGE image = {0};

	put_start(&image, 0, UINT64_MAX);
	assert_malformed(&image, "keys (the limit is");
	put_start(&image, 0, 1);
	put(&image, UINT64_MAX, 8);
	assert_malformed(&image, "a key's name is");
	put_start(&image, 0, 1);
	put_array(&image, "k", GGUF_U64, (uint64_t)1 << 61);
	assert_malformed(&image, "values (the limit is");
	put_start(&image, 0, 1);
	put_array(&image, "k", GGUF_ARRAY, 1);
	assert_malformed(&image, "invalid type 9");
	put_start(&image, 0, 1);
	put_array(&image, "k", GGUF_STRING, 2);
	put_string(&image, "fine");
	put(&image, UINT64_MAX - 7, 8);
	assert_malformed(&image, "limit of 128 MiB");
	put_start(&image, 0, 2);
	for (int i = 0; i < 2; i++) {
		put_key(&image, "k", GGUF_U8);
		put(&image, 0, 1);
	}
	assert_malformed(&image, "key k appears twice");
	put_start(&image, 0, 1);
	put_key(&image, "general.alignment", GGUF_U32);
	put(&image, 0, 4);
	assert_malformed(&image, "alignment");
	put_start(&image, 0, 20);
	for (int i = 0; i < 20; i++) {
		put_key(&image, "k", GGUF_STRING);
		put(&image, MIB, 8);
		for (int j = 0; j < MIB / 8; j++)
			put(&image, 0, 8);
	}
	assert_malformed(&image, "limit of 16 MiB");
}

TEST(hostile_tensors_are_refused)
{
	IMAGE image = {0};

	put_start(&image, UINT64_MAX, 0);
	assert_malformed(&image, "tensors (the limit is");
	put_start(&image, 1, 0);
	put_tensor(&image, "t", (uint64_t)1 << 32, (uint64_t)1 << 32, F32, 0);
	assert_malformed(&image, "more than 2^40");
	put_start(&image, 1, 0);
	put_tensor(&image, "t", 33, 1, Q8_0, 0);
	assert_malformed(&image, "does not match");
	put_start(&image, 2, 0);
	put_tensor(&image, "t", 64, 1, F32, 0);
	put_tensor(&image, "overlaps", 64, 1, F32, 32);
	assert_malformed(&image, "does not match");
	put_start(&image, 1, 0);
	put_tensor(&image, "t", 8, 1, F32, UINT64_MAX - 31);
	assert_malformed(&image, "starts beyond");
	put_start(&image, 2, 0);
	put_tensor(&image, "t", 8, 1, F32, 0);
	put_tensor(&image, "t", 8, 1, F32, 32);
	assert_malformed(&image, "tensor t appears twice");
}

static enum cause check(const char *path)
{
	CLEANUP(finding_freep) struct finding *f = gguf_check(path, "model");

	return f ? f->cause : CAUSE_NONE;
}

TEST(a_check_finds_only_what_stops_the_server)
{
	IMAGE image = {0};
	CLEANUP(fclosep) FILE *file = tmpfile();
	AUTOFREE char *path = xasprintf("/proc/self/fd/%d", fileno(file));

	put_start(&image, 1, 0);
	put_tensor(&image, "t", 3, 1, F32, 0);
	put_data(&image, 13);
	assert_int_equal(write_all(fileno(file), image.bytes.data, image.bytes.len), 0);
	assert_int_equal(check(path), CAUSE_NONE);
	assert_int_equal(ftruncate(fileno(file), (off_t)image.bytes.len - 2), 0);
	assert_int_equal(check(path), CAUSE_CORRUPT_GGUF);
	assert_int_equal(check("tests"), CAUSE_CORRUPT_GGUF);
	assert_int_equal(check("tests/absent.gguf"), CAUSE_MODEL_FILE_UNREADABLE);
}

TEST(types_have_their_sizes)
{
	assert_int_equal(ggml_row_bytes(ggml_type_by_name("Q4_k"), 512), 288);
	assert_int_equal(ggml_row_bytes(ggml_type_by_name("turbo4"), 128), 68);
	assert_null(ggml_type_by_name("q9"));
	assert_null(ggml_type_by_id(UINT32_MAX));
}

TEST(shards_are_named_as_llama_cpp_does)
{
	struct gguf_split split;

	assert_new_string(gguf_split_path("d/m-00002-of-00012.gguf", 11),
			  "d/m-00011-of-00012.gguf");
	assert_false(gguf_split_parse("m-00003-of-00002.gguf", &split));
	assert_false(gguf_split_parse("m-1-of-2.gguf", &split));
	assert_int_equal(split.count, 1);
}

RUN_TESTS(cmocka_unit_test(looks_up_metadata_and_tensors),
	  cmocka_unit_test(reads_of_any_length_give_the_same),
	  cmocka_unit_test(every_truncation_is_caught),
	  cmocka_unit_test(a_cut_inside_the_last_padding_is_caught),
	  cmocka_unit_test(only_a_vocabulary_may_end_unpadded),
	  cmocka_unit_test(a_file_that_shrinks_is_truncated),
	  cmocka_unit_test(the_start_of_a_remote_file_is_enough),
	  cmocka_unit_test(a_siblings_vocabulary_is_not_read),
	  cmocka_unit_test(unknown_types_are_sized_from_offsets),
	  cmocka_unit_test(a_number_that_a_fork_reuses_is_an_unknown_type),
	  cmocka_unit_test(hostile_metadata_is_refused),
	  cmocka_unit_test(hostile_tensors_are_refused),
	  cmocka_unit_test(a_check_finds_only_what_stops_the_server),
	  cmocka_unit_test(types_have_their_sizes),
	  cmocka_unit_test(shards_are_named_as_llama_cpp_does))
