/* The results of `ichno report`, which the text, the JSON and the page all present. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/distribution.h"
#include "analysis/out.h"
#include "analysis/sheets.h"

#define MAX_SLOWEST 100

struct event_count {
	const char *name;
	uint64_t count;
};

struct slow_span {
	struct span span;
	struct kept_fields end_fields;
	int64_t time_ns; /* of its begin, on the trace's own clock */
};

struct span_summary {
	const struct span_kind *kind;
	struct distribution *durations; /* NULL if none was paired */
	struct slow_span *slowest;	/* the slowest first */
	uint32_t slow_count;
	uint64_t threshold_ns; /* a span must take this long to join them */
};

struct profile_summary {
	const struct profile *profile;
	uint64_t samples, weight;
	struct function_cost *functions; /* all of them, by falling self weight */
	size_t function_count;
};

struct report {
	struct analysis analysis; /* with the times, the threads and the trees of stacks */
	uint64_t events, lost_events, lost_packets;
	uint64_t duration_ns;
	uint32_t thread_count;		  /* that have selected events */
	struct event_count *counts;	  /* the most frequent first */
	struct span_summary *spans;	  /* the greatest sum of durations first */
	struct profile_summary *profiles; /* sampled ones first, then the largest */
	struct sheets sheets;		  /* of memory, locks and calls */
	struct note *notes;
	size_t count_count, span_count, profile_count, note_count;
	bool ran_short; /* of room for slow spans */
};

/*
 * Reads to the end, and keeps up to `slowest` instances of each span. `also`, unless it is NULL,
 * sees the same pass. The report starts zeroed, and needs the reader for as long as it lasts.
 */
int report_build(struct report *report, struct reader *reader,
		 const struct analysis_options *options, uint32_t slowest,
		 const struct observer *also, struct error *error);
void report_deinit(struct report *report);

/* As distribution_percentile(), but exact if it is one of the slowest instances. */
uint64_t span_percentile(const struct span_summary *span, uint32_t thousandths);

/* A span's time as it is presented. The four parts add up to its duration. */
struct time_division {
	bool is_known; /* the trace has its thread's switches, and it ended on that thread */
	uint64_t running_ns, waiting_ns, blocked_ns, unknown_ns;
	uint32_t call_count;		    /* there can be calls though the rest is not known */
	struct span_call calls[SPAN_CALLS]; /* the longest blocked first, then the longest */
};

struct time_division divide_time(const struct report *report, const struct span *span);

/* The begin's fields, then those that only the end has or that it changed. Returns how many. */
uint32_t slow_span_fields(const struct slow_span *slow,
			  struct kept_field fields[2 * MAX_KEPT_FIELDS]);

/* Appends the notes, once the rest is there. */
int report_add_notes(struct report *report, const struct reader *reader, struct error *error);

/* A kept value as `ichno print` has it, in its text or its JSON. */
void put_kept_value(struct out *out, const struct kept_field *kept, bool json);

/* `top` bounds the rows of each table. */
void report_put_text(const struct report *report, size_t top, struct out *out);
void put_sheet_text(struct out *out, const struct sheet *sheet, size_t top);
/* One object a line. It has every span and every event, and `top` functions of each profile. */
void report_put_json(const struct report *report, size_t top, struct out *out);
