/*
 * Reads the lines of a tracepoint's format. A perf.data file can hold any text in its place, and
 * libtraceevent 1.7 crashes on some.
 */
#pragma once

#include "shm/schema.h"

#define MAX_RAW_SIZE ((size_t)UINT16_MAX)

struct trace_heading {
	char name[MAX_NAME_LENGTH + 1];
	uint64_t id;
};

/* "field:TYPE NAME[LENGTH]; offset:...". It lies within MAX_RAW_SIZE. */
struct trace_field {
	char type[MAX_NAME_LENGTH + 1], name[MAX_NAME_LENGTH + 1];
	uint16_t offset, size;
	uint32_t length; /* of an array; 0 if it is not given as a number */
	bool is_array, is_signed;
};

/* Leaves `lines` after the common_ fields. A malformed line fails the cursor, here and below. */
struct trace_heading read_trace_heading(struct cursor *lines);

bool next_trace_field(struct cursor *lines, struct trace_field *field);
/* Returns how many are left, or -1 if a line is malformed or they are too many. */
int count_trace_fields(struct cursor lines);
/* Whether one of the fields that are left has this name. */
bool find_trace_field(struct cursor lines, const char *name, struct trace_field *field);
