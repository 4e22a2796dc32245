/*
 * The benchmark's one workload. It prints what it measured as JSON.
 *
 *	workload                         starts and ends
 *	workload KIND WARM COUNT         times COUNT events, after WARM that are not timed
 *	workload tail WARM COUNT         times each of COUNT events by itself
 *	workload pair WARM COUNT         times COUNT events alone, and then on each of two CPUs
 *	workload paced RATE SECONDS      emits RATE events a second
 *	workload threads THREADS COUNT   COUNT events from THREADS live threads; waits for input
 *	workload serve 0 0               emits four events for each line of input, and answers it
 *
 * KIND is ints, text, or keys: ints whose first field has 256 values.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "events.h"

#define TIMED __attribute__((noinline, aligned(64)))
#define CLOCK_READS 500000

/* Not constant, so that its length is not known when this is compiled. */
char text[] = "0123456789abcdefghijklmnopqrst";

static pthread_barrier_t all_alive;
static long events_each;

static double read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* Four to an iteration: for an event that is off, the loop would otherwise be all that is timed. */
static TIMED void emit_ints(long count)
{
	for (long i = 0; i < count; i += 4) {
		TRACE(ints, (int32_t)i, i);
		TRACE(ints, (int32_t)i + 1, i + 1);
		TRACE(ints, (int32_t)i + 2, i + 2);
		TRACE(ints, (int32_t)i + 3, i + 3);
	}
}

static TIMED void emit_keys(long count)
{
	for (long i = 0; i < count; i++)
		TRACE(ints, (int32_t)(i * 37 & 255), i);
}

static TIMED void emit_text(long count)
{
	for (long i = 0; i < count; i++)
		TRACE(text, (int32_t)i, text);
}

static TIMED void read_counter(long count)
{
	for (long i = 0; i < count; i++)
		__asm__ volatile("" : : "r"(__builtin_ia32_rdtsc()));
}

static double ns_each(void (*run)(long count), long count)
{
	double start = now_ns();

	run(count);
	return (now_ns() - start) / (double)count;
}

static void pin_to(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET((size_t)cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

/* Stays on one CPU, so that one ring takes every event. */
static void pin(void)
{
	pin_to(sched_getcpu());
}

/* Lets the tracer empty its buffer. */
static void settle(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 100000000 }, NULL);
}

static void time_events(void (*emit)(long count), long warm, long count)
{
	double before, event;

	pin();
	emit(warm);
	if (warm)
		settle();
	before = ns_each(read_counter, CLOCK_READS);
	event = ns_each(emit, count);
	printf("{\"ns\": %.4f, \"counter_ns\": %.4f, \"on\": %d}\n", event,
	       (before + ns_each(read_counter, CLOCK_READS)) / 2, ENABLED(ints) || ENABLED(text));
}

static inline uint64_t fenced_counter(void)
{
	uint64_t ticks;

	__builtin_ia32_lfence();
	ticks = __builtin_ia32_rdtsc();
	__builtin_ia32_lfence();
	return ticks;
}

static int compare_ticks(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Each event stands between two reads of the counter, whose own mean cost is taken off. */
static TIMED void time_tail(long warm, long count)
{
	uint32_t *ticks = malloc((size_t)count * sizeof(*ticks));
	uint64_t first = fenced_counter(), empty = 0;
	double began = now_ns(), ns_per_tick, mean, counter_tail;
	long usual = count - count / 100, rank = count - count / 1000 - 1;

	if (!ticks)
		exit(EXIT_FAILURE);
	pin();
	emit_ints(warm);
	for (long i = 0; i < count; i++) {
		uint64_t start = fenced_counter();

		ticks[i] = (uint32_t)(fenced_counter() - start);
	}
	qsort(ticks, (size_t)count, sizeof(*ticks), compare_ticks);
	for (long i = 0; i < usual; i++)
		empty += ticks[i];
	mean = (double)empty / (double)usual;
	for (long i = 0; i < count; i++) {
		uint64_t start = fenced_counter();

		__asm__ volatile("" : : "r"(__builtin_ia32_rdtsc()));
		ticks[i] = (uint32_t)(fenced_counter() - start);
	}
	qsort(ticks, (size_t)count, sizeof(*ticks), compare_ticks);
	counter_tail = ticks[rank] - mean;
	settle();
	for (long i = 0; i < count; i++) {
		uint64_t start = fenced_counter();

		TRACE(ints, (int32_t)i, i);
		ticks[i] = (uint32_t)(fenced_counter() - start);
	}
	ns_per_tick = (now_ns() - began) / (double)(fenced_counter() - first);
	qsort(ticks, (size_t)count, sizeof(*ticks), compare_ticks);
	printf("{\"ns\": %.4f, \"counter_ns\": %.4f}\n", (ticks[rank] - mean) * ns_per_tick,
	       counter_tail * ns_per_tick);
	free(ticks);
}

struct runner {
	int cpu;
	long warm;
	double alone, together; /* of its own CPU time, for an event */
};

static double time_burst(void)
{
	double start = read_clock(CLOCK_THREAD_CPUTIME_ID);

	emit_ints(events_each);
	return (read_clock(CLOCK_THREAD_CPUTIME_ID) - start) / (double)events_each;
}

static void wait_for_other(void)
{
	settle();
	pthread_barrier_wait(&all_alive);
}

/* The two take turns to run alone, and then run at once. */
static void *run_runner(void *argument)
{
	static int arrived;
	struct runner *runner = argument;
	int turn = __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);

	pin_to(runner->cpu);
	emit_ints(runner->warm);
	for (int i = 0; i < 2; i++) {
		wait_for_other();
		if (i == turn)
			runner->alone = time_burst();
	}
	wait_for_other();
	/* Waking from the barrier takes a good part of a burst. */
	for (__atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
	     __atomic_load_n(&arrived, __ATOMIC_RELAXED) < 4;)
		continue;
	runner->together = time_burst();
	return NULL;
}

static void time_pair(long warm, long count)
{
	struct runner first = { sched_getcpu(), warm }, second = first, *slower;
	cpu_set_t allowed;
	pthread_t thread;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	do
		second.cpu = (second.cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET((size_t)second.cpu, &allowed));
	events_each = count;
	pthread_barrier_init(&all_alive, NULL, 2);
	if (pthread_create(&thread, NULL, run_runner, &second) != 0)
		exit(EXIT_FAILURE);
	run_runner(&first);
	pthread_join(thread, NULL);
	slower = first.together / first.alone > second.together / second.alone ? &first : &second;
	printf("{\"ns\": %.4f, \"alone_ns\": %.4f}\n", slower->together, slower->alone);
}

static void serve(void)
{
	do {
		emit_ints(4);
		puts("{}");
		fflush(stdout);
	} while (getchar() != EOF);
}

static void pace(long rate, long seconds)
{
	const long burst = 100;
	double start = now_ns();

	for (long done = 0; done < rate * seconds; done += burst) {
		while (now_ns() - start < (double)done * 1e9 / (double)rate)
			continue;
		emit_ints(burst);
	}
	printf("{\"seconds\": %.4f}\n", (now_ns() - start) / 1e9);
}

static void *run_thread(void *unused)
{
	emit_ints(events_each);
	pthread_barrier_wait(&all_alive);
	return unused;
}

static void run_threads(long threads, long count)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pin();
	events_each = count / threads;
	pthread_barrier_init(&all_alive, NULL, (unsigned int)threads + 1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 65536);
	for (long i = 0; i < threads; i++) {
		if (pthread_create(&thread, &attributes, run_thread, NULL) != 0)
			exit(EXIT_FAILURE);
	}
	pthread_barrier_wait(&all_alive);
	puts("{}");
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	long first, second;

	if (argc != 4)
		return argc == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
	first = strtol(argv[2], NULL, 10);
	second = strtol(argv[3], NULL, 10);
	if (strcmp(argv[1], "paced") == 0)
		pace(first, second);
	else if (strcmp(argv[1], "serve") == 0)
		serve();
	else if (strcmp(argv[1], "threads") == 0)
		run_threads(first, second);
	else if (strcmp(argv[1], "tail") == 0)
		time_tail(first, second);
	else if (strcmp(argv[1], "pair") == 0)
		time_pair(first, second);
	else if (strcmp(argv[1], "keys") == 0)
		time_events(emit_keys, first, second);
	else
		time_events(strcmp(argv[1], "text") == 0 ? emit_text : emit_ints, first, second);
	return EXIT_SUCCESS;
}
