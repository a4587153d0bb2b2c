/* Numbers and sizes, as people type and read them. No locale changes any of this. */
#pragma once

#include "base/error.h"

/* The whole of s as a decimal number. Return -EINVAL or -ERANGE. */
int parse_int(const char *s, int64_t *ret);
int parse_double(const char *s, double *ret);

/* A size in bytes from "11000" (MiB), "11,000 MiB", "24G" or "10.5GB". Units are powers of 1024. */
int parse_mib(const char *s, int64_t *ret_bytes, struct error *err);

/* The FMT_ macros yield text that lasts until the end of the enclosing block. */
#define FMT_SIZE 48

const char *format_int(char buf[static FMT_SIZE], int64_t n);
const char *format_bytes(char buf[static FMT_SIZE], int64_t bytes);

/* "131,072" */
#define FMT_INT(n) format_int((char[FMT_SIZE]){0}, (int64_t)(n))
/* Bytes as whole MiB, without the unit: "4,096" */
#define FMT_MIB(bytes) FMT_INT(((int64_t)(bytes) + ((int64_t)(bytes) < 0 ? -MIB : MIB) / 2) / MIB)
/* Bytes in the unit that suits them: "512 B", "6.9 GiB" */
#define FMT_BYTES(bytes) format_bytes((char[FMT_SIZE]){0}, (int64_t)(bytes))
