/* Decodes any field, by its type. plan.h has the short ways for the usual ones. */
#pragma once

#include "ctf/event.h"

/* How far past `end` a decoder may load, though it uses nothing from there. */
#define CTF_OVERREAD 16
#define CTF_MAX_EMPTY_ELEMENTS 65536 /* in one event: they take time, and no space */

/* It starts zeroed. */
struct ctf_decoder {
	const uint8_t *packet;
	uint64_t at, end; /* in bits from `packet`. An alignment may leave `at` past the end. */
	struct ctf_value *values;
	uint64_t cycles;
	/* The last value and the size of the fields that have each role. */
	uint64_t roles[CTF_ROLE_COUNT];
	uint8_t role_bits[CTF_ROLE_COUNT];
	uint32_t seen; /* of CTF_ROLE() */
	const uint8_t *uuid;
	uint32_t empty_elements;
	uint32_t capacity;
	char **converted;    /* by slot: the UTF-8 of wider texts */
	const char *problem; /* why decoding failed, or NULL if it only ran out of bits */
};

/* Makes room for the values of any of the trace's events. */
bool ctf_decoder_fit(struct ctf_decoder *decoder, const struct ctf_trace *trace);
void ctf_decoder_deinit(struct ctf_decoder *decoder);

bool ctf_decode(struct ctf_decoder *decoder, const struct ctf_field *field);

/* Whether an array of these can be stepped over, and read without a decoder. */
static inline bool ctf_is_plain_number(const struct ctf_field *field)
{
	return field->kind <= CTF_FLOAT && field->bits && !field->roles;
}

static inline uint64_t ctf_mask(unsigned int bits)
{
	return bits && bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX;
}

/*
 * A counter's new value, of which only the bits of `mask` are known. It has wrapped at most once.
 */
static inline uint64_t ctf_extend(uint64_t previous, uint64_t low, uint64_t mask)
{
	return previous + ((low - previous) & mask);
}

static inline uint64_t ctf_load(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}
