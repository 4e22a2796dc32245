/* Turns the records of a perf ring, or of a perf.data file, into events. */
#pragma once

#include <linux/perf_event.h>

#include "kernel/event.h"
#include "util/error.h"

/* The registers of a sample, in the order of their bits in `mask`. */
struct sample_registers {
	uint64_t abi; /* PERF_SAMPLE_REGS_ABI_NONE where there are none, as in a kernel thread */
	uint64_t mask;
	const uint64_t *values;
	uint32_t count;
};

struct sample_bytes {
	const uint8_t *data;
	size_t size;
};

/* A PERF_RECORD_SAMPLE. What the attr does not ask for is 0, or KERNEL_UNKNOWN as in an event. */
struct perf_sample {
	uint16_t misc;
	uint32_t cpu, pid, tid;
	uint64_t ip, time, addr, id, stream_id, period;
	uint64_t time_enabled, time_running;
	struct sample_bytes raw;
	uint64_t branch_count, branch_hw_index;
	const uint64_t *branches;	 /* three words each: from, to, flags */
	const uint64_t *branch_counters; /* one each, or NULL */
	struct sample_registers user_registers, interrupt_registers;
	struct sample_bytes user_stack; /* the part that the kernel filled */
	uint64_t weight, data_source, transaction, physical_address, cgroup;
	uint64_t data_page_size, code_page_size;
	struct sample_bytes aux;
};

/* Gives the register of that number in <asm/perf_regs.h>, if the sample has it. */
static inline bool sample_register(const struct sample_registers *registers, unsigned int number,
				   uint64_t *value)
{
	uint64_t bit = (uint64_t)1 << number;

	if (!registers->count || !(registers->mask & bit))
		return false;
	*value = registers->values[__builtin_popcountll(registers->mask & (bit - 1))];
	return true;
}

enum decoded {
	DECODED_EVENT,
	DECODED_NOTHING, /* a hook had no event for the sample */
	DECODED_UNKNOWN, /* a type of record that has no event; it has been counted */
	DECODED_DAMAGED, /* shorter than its contents */
	DECODED_NO_MEMORY,
};

/*
 * Makes a sample an event of a source's own, in place of perf:sample: it sets event->kind and
 * event->values, and finds the rest filled in.
 */
typedef enum decoded sample_hook(void *argument, const struct perf_sample *sample,
				 struct kernel_event *event);

struct decoder;

/*
 * Makes a decoder for the records of events opened with `attr`, on any CPU and thread. `name`
 * ("cycles") is copied, and becomes the `event` field of perf:sample. `hook` may be NULL.
 */
struct decoder *decoder_create(const struct perf_event_attr *attr, const char *name,
			       sample_hook *hook, void *argument, struct error *error);
/* NULL is allowed. */
void decoder_destroy(struct decoder *decoder);

/* For a file, which may give an event's name and format after its attr. */
void decoder_set_name(struct decoder *decoder, const char *name);
void decoder_set_hook(struct decoder *decoder, sample_hook *hook, void *argument);

/*
 * Decodes one record, which is 8-aligned and has all of its record->size bytes in one piece.
 * The event points into the record, and into space that all decoders share, so that a file with
 * many attrs needs no more of it. So one thread decodes, and an event lasts until its next call.
 */
enum decoded decode_record(struct decoder *decoder, const struct perf_event_header *record,
			   struct kernel_event *event);

/* The kind that records of a type (PERF_RECORD_*) have, hooks apart. NULL if there is none. */
struct kernel_kind *decoder_kind(struct decoder *decoder, uint32_t type);

/* These look at one word of a record, and return 0 if it has none. */
uint64_t record_time(const struct decoder *decoder, const struct perf_event_header *record);
/* With PERF_SAMPLE_IDENTIFIER and sample_id_all in each attr of a ring, any decoder will do. */
uint64_t record_id(const struct decoder *decoder, const struct perf_event_header *record);
/* The count in a PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES. */
uint64_t record_lost(const struct perf_event_header *record);

/* "mmap2" for PERF_RECORD_MMAP2, or NULL for a type that has no event. */
const char *record_name(uint32_t type);
