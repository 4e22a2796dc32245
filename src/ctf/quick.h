/*
 * The shortest way through the usual event: a short header, then whole bytes of numbers, strings
 * and sequences. It reports nothing. Whatever is unusual or wrong it leaves to plan.h and
 * stream_events.c.
 */
#pragma once

#include "ctf/plan.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define CTF_QUICK_IDS 256

/*
 * A run of numbers, and then perhaps a string, or a sequence whose length is the run's last number.
 * The first step's run starts with the header.
 */
struct ctf_quick_step {
	const struct ctf_event_class *class;
	const struct ctf_quick_step *next;
	uint32_t bytes, load_count;
	uint32_t slot_count;
	uint32_t tail_to; /* in bytes of the values; or 0, which is never an event's own slot */
	uint32_t element_bytes;	 /* of a sequence; 0 for a string */
	struct ctf_load loads[]; /* in pairs: an odd last one is there twice */
};

/* What a stream has at hand while its events can go this way. With an `end` of 0, none can. */
struct ctf_quick {
	uint64_t end;				   /* in bytes of the packet */
	const struct ctf_quick_step *const *steps; /* by id */
	uint64_t id_mask, id_to, time_shift, time_mask;
	int64_t offset_ns;
};

/*
 * Enters the class in its stream's table, if it suits. If the pool is full, it goes the long way.
 */
void ctf_quick_add(struct pool *pool, struct ctf_stream_class *stream,
		   const struct ctf_event_class *class);
/* For the events that end by this bit of the packet. */
struct ctf_quick ctf_quick_start(const struct ctf_stream_class *stream, uint64_t end);

ALWAYS_INLINE uint64_t ctf_quick_load(const struct ctf_load *load, const uint8_t *run)
{
	return ((ctf_load(run + load->from) & load->mask) ^ load->sign) - load->sign;
}

ALWAYS_INLINE struct ctf_value *ctf_value_at(struct ctf_value *values, uint64_t byte)
{
	return (struct ctf_value *)((char *)values + byte);
}

ALWAYS_INLINE void ctf_quick_pair(const struct ctf_load *pair, const uint8_t *run,
				  struct ctf_value *values)
{
	uint64_t first = ctf_quick_load(pair, run), second = ctf_quick_load(pair + 1, run);
	uint32_t first_to = pair[0].to, second_to = pair[1].to;

	ctf_value_at(values, first_to)->u = first;
	ctf_value_at(values, second_to)->u = second;
}

/* The place of the next NUL, or one from `end` on. Most strings are too short to repay a call. */
ALWAYS_INLINE uint64_t ctf_find_nul(const uint8_t *packet, uint64_t at, uint64_t end)
{
#ifdef __SSE2__
	_Static_assert(sizeof(__m128i) <= CTF_OVERREAD, "the last load may start at the end");
	do {
		__m128i bytes = _mm_loadu_si128((const __m128i *)(packet + at));
		int nuls = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));

		if (nuls)
			return at + (uint32_t)__builtin_ctz((uint32_t)nuls);
		at += sizeof(bytes);
	} while (at < end);
	return at;
#else
	return at + strnlen((const char *)packet + at, end - at);
#endif
}

/* Returns where the event at this byte ends; or 0 if it does not by `end`. */
ALWAYS_INLINE uint64_t ctf_quick_run(const struct ctf_quick_step *step, const uint8_t *packet,
				     uint64_t at, uint64_t end, struct ctf_value *values)
{
	do {
		const struct ctf_load *pair = step->loads, *last = pair + step->load_count;
		const uint8_t *run = packet + at;
		uint32_t tail_to = step->tail_to, element_bytes = step->element_bytes;

		at += step->bytes;
		step = step->next;
		if (unlikely(at > end))
			return 0;
		if (tail_to && element_bytes) {
			uint64_t count = ctf_quick_load(last - 1, run);

			if (unlikely(count > UINT32_MAX || count * element_bytes > end - at))
				return 0;
			*ctf_value_at(values, tail_to) =
				(struct ctf_value){ .data = packet + at, .size = (uint32_t)count };
			at += count * element_bytes;
		} else if (tail_to) {
			uint64_t nul = ctf_find_nul(packet, at, end);

			if (unlikely(nul >= end))
				return 0;
			ctf_value_at(values, tail_to)->data = packet + at;
			ctf_value_at(values, tail_to)->size = (uint32_t)(nul - at);
			at = nul + 1;
		}
		for (; pair != last; pair += 2)
			ctf_quick_pair(pair, run, values);
	} while (unlikely(step));
	return at;
}
