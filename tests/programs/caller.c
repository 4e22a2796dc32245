/* Does known things that the kernel has events for. A mark is an lseek on descriptor 1000. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common.h"

#define PAGE 4096
#define CHAINS 3

static long marks, alive;
static int going;

static void mark(long n)
{
	syscall(SYS_lseek, 1000, n, SEEK_SET);
}

static void mark_next(void)
{
	mark(__atomic_fetch_add(&marks, 1, __ATOMIC_SEQ_CST));
}

static void ordered(long count)
{
	for (long n = 0; n < count; n++) {
		ichno_trace(test, n, 0, n);
		mark(n);
	}
	ichno_trace(test, n, 0, count);
}

static void typed(long unused)
{
	syscall(SYS_lseek, 1000, -5L, SEEK_END);
	/* The kernel ignores the upper half of an int. */
	syscall(SYS_kill, 0x100000000L | 0x7ffffff0, -7L);
	syscall(SYS_openat, AT_FDCWD, "/no/such/file", O_RDONLY, 0644);
	syscall(SYS_fstat, 1001, 0x1234L);
	syscall(454, 0x40L, 1L, 1, 0); /* futex_wake, where there is one */
}

/* Names and results for filters to choose among. */
static void varied(long unused)
{
	static const char *const names[] = { "ant", "anteater", "bee", "7up", "a?t", "!bee" };
	int fd = memfd_create("file", 0);

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		CHECK(prctl(PR_SET_NAME, names[i]) == 0);
	for (long n = -1; n < 8; n++)
		lseek(fd, n, SEEK_SET);
	CHECK(nice(3) >= 0);
}

/* Every thousandth lseek succeeds. */
static void flood(long count)
{
	int fd = memfd_create("file", 0);

	meet_test();
	for (long n = 0; n < count; n++)
		lseek(n % 1000 ? 1000 : fd, n, SEEK_SET);
	meet_test();
}

static void start_thread(void *(*run)(void *))
{
	pthread_t thread;

	__atomic_fetch_add(&alive, 1, __ATOMIC_SEQ_CST);
	CHECK(pthread_create(&thread, NULL, run, NULL) == 0 && pthread_detach(thread) == 0);
}

static void *mark_once(void *unused)
{
	mark_next();
	__atomic_fetch_sub(&alive, 1, __ATOMIC_SEQ_CST);
	return unused;
}

static void *link_of_chain(void *unused)
{
	sleep_us(100);
	if (!__atomic_load_n(&going, __ATOMIC_SEQ_CST)) {
		start_thread(link_of_chain);
		sleep_us(20000);
	}
	if (__atomic_load_n(&going, __ATOMIC_SEQ_CST)) {
		mark_next();
		start_thread(mark_once);
	}
	__atomic_fetch_sub(&alive, 1, __ATOMIC_SEQ_CST);
	return unused;
}

/*
 * Threads start threads until the test answers. Then each that lives marks, as does a child of
 * each.
 */
static void churn(long unused)
{
	for (int i = 0; i < CHAINS; i++)
		start_thread(link_of_chain);
	meet_test();
	__atomic_store_n(&going, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&alive, __ATOMIC_SEQ_CST))
		sleep_us(1000);
	printf("%ld\n", marks);
}

static void *rename_and_mark(void *unused)
{
	mark(2);
	CHECK(prctl(PR_SET_NAME, "worker") == 0);
	mark(3);
	return unused;
}

static void family(long unused)
{
	pthread_t thread;
	pid_t child;

	mark(0);
	CHECK(prctl(PR_SET_NAME, "head") == 0);
	mark(1);
	CHECK(pthread_create(&thread, NULL, rename_and_mark, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	child = fork();
	if (child == 0) {
		mark(4);
		_exit(0);
	}
	CHECK(status_of(child) == 0);
	printf("%d %d\n", getpid(), child);
}

/* A child that is there before the rules change. */
static void parent(long unused)
{
	pid_t child;

	meet_test();
	child = fork();
	if (child == 0) {
		mark(0);
		meet_test();
		mark(1);
		syscall(SYS_fsync, 1000);
		_exit(0);
	}
	CHECK(status_of(child) == 0);
}

/* Touches `pages` between marks, half of them on each of two CPUs if it has two. */
static void faults(long pages)
{
	char *memory = mmap(NULL, 4 * (size_t)pages * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cpu_set_t all, one;
	size_t cpu = 0;

	CHECK(memory != MAP_FAILED && sched_getaffinity(0, sizeof(all), &all) == 0);
	madvise(memory, 4 * (size_t)pages * PAGE, MADV_NOHUGEPAGE);
	for (long n = 0; n < 4 * pages; n++) {
		*(volatile char *)&memory[n * PAGE] = 1;
		if (n % pages == 0)
			mark(n / pages);
		if (n % pages != pages / 2)
			continue;
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &all));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
	}
}

static void naps(long count)
{
	for (long n = 0; n < count; n++)
		sleep_us(2000);
}

__attribute__((noinline)) void burn(void);
void burn(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

static void spin(long ms)
{
	clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		burn();
}

static void spin_later(long ms)
{
	meet_test();
	spin(ms);
}

static void *fork_marker(void *gate)
{
	pid_t child = _Fork();
	char byte;

	if (!child) {
		CHECK(read(*(int *)gate, &byte, 1) == 1);
		mark(7);
		_exit(0);
	}
	say("forked");
	CHECK(status_of(child) == 0);
	return NULL;
}

/* A fork stands still, after the child has taken its perf events, until its message is read. */
static void slow_fork(long unused)
{
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pollfd faults = { (int)syscall(SYS_userfaultfd, O_NONBLOCK), POLLIN };
	struct uffdio_api api = { UFFD_API, UFFD_FEATURE_EVENT_FORK };
	struct uffdio_register range = { { (uintptr_t)page, PAGE }, UFFDIO_REGISTER_MODE_MISSING };
	struct uffd_msg message;
	pthread_t thread;
	int gate[2];

	CHECK(ioctl(faults.fd, UFFDIO_API, &api) == 0 &&
	      ioctl(faults.fd, UFFDIO_REGISTER, &range) == 0);
	CHECK(pipe(gate) == 0 && pthread_create(&thread, NULL, fork_marker, gate) == 0);
	CHECK(poll(&faults, 1, -1) == 1);
	meet_test();
	CHECK(read(faults.fd, &message, sizeof(message)) == sizeof(message));
	CHECK(getchar() == '\n' && write(gate[1], "", 1) == 1 && pthread_join(thread, NULL) == 0);
}

SCENARIOS({ "ordered", ordered }, { "typed", typed }, { "varied", varied }, { "flood", flood },
	  { "churn", churn }, { "family", family }, { "parent", parent }, { "faults", faults },
	  { "naps", naps }, { "spin", spin }, { "spin-later", spin_later },
	  { "slow-fork", slow_fork })
