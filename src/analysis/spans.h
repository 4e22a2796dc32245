/* Pairs begin and end events. docs/reports.md has the rules. */
#pragma once

#include "analysis/kept_fields.h"
#include "analysis/scheduling.h"
#include "util/error.h"

#define MAX_SPAN_KINDS 1000
#define MAX_OPEN_SPANS 100000
#define MAX_SPAN_RULES 32
#define SPAN_CALLS 4

/* --span BEGIN,END[,KEY]. The texts must outlive the analysis. */
struct span_rule {
	const char *begin, *end;
	const char *key; /* a field or a context of both; or NULL to pair by thread */
};

/* Parses one more of at most MAX_SPAN_RULES. It refuses an event that an earlier rule has. */
int span_rules_add(struct span_rule *rules, size_t *count, char *text, struct error *error);

/* The spans of one name. The counts are of selected events, and whole after spans_finish(). */
struct span_kind {
	char *name;
	uint32_t index; /* dense */
	uint64_t paired;
	uint64_t unended; /* begins without an end */
	uint64_t unbegun; /* ends without a begin */
};

/* Where the time of a span went, as far as the trace tells. The rest of it, the thread ran. */
struct span_time {
	uint64_t waiting_ns, blocked_ns, unknown_ns;
	uint64_t unwoken_ns; /* the part of blocked_ns that may include waiting for a CPU */
	uint32_t call_count;
	/* The system calls that took longest, in no order. */
	struct span_call {
		const char *name;
		uint64_t ns, blocked_ns;
	} calls[SPAN_CALLS];
};

struct span {
	const struct span_kind *kind;
	const struct thread *thread; /* on which it began */
	const struct thread *end_thread;
	int64_t begin_ns, end_ns;  /* wall-clock; the end is never earlier */
	uint64_t serial;	   /* from 1, in the order of beginning */
	uint32_t depth;		   /* how many spans were open on its thread when it began */
	uint32_t slot;		   /* dense; no other open span has it */
	bool is_nested;		   /* it ended on its own thread, as the innermost one there */
	bool is_selected;	   /* its begin is, or once it has ended, either event */
	struct span_time time;	   /* of `thread` */
	struct kept_fields fields; /* of its begin */
};

/* Any may be NULL. A span lasts only for the call, but may be copied. */
struct span_sinks {
	/* Every begin, since the end may yet select the span. */
	void (*begun)(void *context, const struct span *span, const struct ctf_event *begin);
	/* A selected span. `fields` lists those of the end event. */
	void (*ended)(void *context, const struct span *span, const struct ctf_event *end,
		      const struct field_list *fields);
	/* A selected begin that is given up, at the bound or at the end, which is its end_ns. */
	void (*unended)(void *context, const struct span *span);
	void *context;
};

enum span_role {
	SPAN_NONE, /* nor has any other event of the class a role */
	SPAN_BEGIN,
	SPAN_END,
	SPAN_STRAY_END, /* without a begin */
};

struct spans;

struct spans *spans_create(const struct span_rule *rules, size_t rule_count,
			   const struct span_sinks *sinks);
void spans_destroy(struct spans *spans);

/*
 * The event has a time. Any `scheduling` learns that the thread runs, so that no time off the CPU
 * straddles an edge.
 */
enum span_role spans_feed(struct spans *spans, const struct ctf_event *event,
			  const struct thread *thread, bool selected,
			  struct scheduling *scheduling);

/*
 * Calls are spans that are named after their functions, and paired by the caller of these. A kind
 * is NULL past a bound, and those calls are named after their events.
 */
struct pairing *spans_kind_of_call(struct spans *spans, const char *function);
enum span_role spans_feed_call(struct spans *spans, const struct ctf_event *event,
			       const struct thread *thread, bool selected,
			       struct scheduling *scheduling, struct pairing *kind);
/* Gives up the thread's innermost one of this kind. */
void spans_abandon_call(struct spans *spans, const struct thread *thread, struct pairing *kind,
			int64_t ns);

/* Charges it to the spans that are open on its thread. */
void spans_add_interval(struct spans *spans, const struct interval *interval);
void spans_finish(struct spans *spans, int64_t end_ns);

/* Of the spans that are open on the thread; or NULL. */
const struct span *spans_innermost(const struct spans *spans, const struct thread *thread);
/* For a span that has just begun: the one that was innermost until then, or NULL. */
const struct span *span_outer(const struct span *span);

/* Fails if a rule names an event or a key that the traces lack. */
int spans_check_rules(const struct span_rule *rules, size_t rule_count,
		      const struct ctf_catalog *catalog, struct error *error);

uint32_t spans_kind_count(const struct spans *spans);
const struct span_kind *spans_kind(const struct spans *spans, uint32_t index);
/* How many open spans made room for newer ones. They count as unended. */
uint64_t spans_evicted(const struct spans *spans);
bool spans_kinds_overflowed(const struct spans *spans);

static inline uint64_t span_duration(const struct span *span)
{
	return (uint64_t)span->end_ns - (uint64_t)span->begin_ns;
}
