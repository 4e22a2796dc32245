/*
 * A plugin for the real LTTng-UST, which a DT_RPATH finds ahead of LD_LIBRARY_PATH. If main() has
 * not begun, it starts the program again with the adapter preloaded; otherwise it tells the
 * recording. Only a process that has loaded the real library ever comes here, whereas LD_PRELOAD or
 * LD_AUDIT would reach every descendant, and either keeps some programs from starting.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <unistd.h>
#include <unwind.h>

#include "shm/adapter_names.h"
#include "shm/bell.h"
#include "shm/config.h"
#include "shm/sys.h"

#define OWN_FILE "/proc/self/exe"

/* What a walk up the stack finds. */
struct origin {
	const uintptr_t *constructors; /* the program's */
	size_t count;
	bool in_constructor;
	uintptr_t outermost;
};

__attribute__((visibility("default"))) void lttng_ust_getcpu_plugin_init(void);

void lttng_ust_getcpu_plugin_init(void)
{
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *argument)
{
	struct origin *origin = argument;

	for (size_t i = 0; i < origin->count; i++)
		origin->in_constructor |= origin->constructors[i] == _Unwind_GetRegionStart(frame);
	if (_Unwind_GetIP(frame))
		origin->outermost = _Unwind_GetIP(frame);
	return _URC_NO_REASON;
}

/* Libraries' constructors are called by the loader, and the program's own by libc. */
static bool is_starting(void)
{
	const struct link_map *program = _r_debug.r_map;
	struct origin origin = { 0 };
	Dl_info object;

	for (const ElfW(Dyn) *entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_INIT_ARRAY)
			origin.constructors = (const void *)(program->l_addr + entry->d_un.d_ptr);
		else if (entry->d_tag == DT_INIT_ARRAYSZ)
			origin.count = entry->d_un.d_val / sizeof(uintptr_t);
	}
	if (!origin.constructors)
		origin.count = 0;
	_Unwind_Backtrace(visit_frame, &origin);
	return origin.in_constructor || (dladdr((void *)origin.outermost, &object) &&
					 (uintptr_t)object.dli_fbase == getauxval(AT_BASE));
}

/* The file of the library that holds `address`; "" for the program itself, or for NULL. */
static const char *library_at(const void *address)
{
	struct link_map *map = NULL;
	Dl_info object;

	return address && dladdr1(address, &object, (void **)&map, RTLD_DL_LINKMAP) ? map->l_name :
										      "";
}

/* The name that it was started by, unless that was a script's. */
static const char *own_path(char room[static PATH_MAX])
{
	const char *given = (const char *)getauxval(AT_EXECFN);
	struct stat named, own;

	if (given && stat(given, &named) == 0 && stat(OWN_FILE, &own) == 0 &&
	    named.st_dev == own.st_dev && named.st_ino == own.st_ino)
		return given;
	return realpath(OWN_FILE, room) ? room : OWN_FILE;
}

static char *preloading(const char *folder, const char *own)
{
	char *text;

	/* AddressSanitizer insists on coming first. */
	if (asprintf(&text,
		     "LD_PRELOAD=%s:%s/liblttng-ust-common.so.1:%s/liblttng-ust.so.1"
		     ":%s/liblttng-ust-tracepoint.so.1:%s",
		     library_at(dlsym(RTLD_DEFAULT, "__asan_init")), folder, folder, folder,
		     own) < 0)
		return NULL;
	return text;
}

/* These return only if they have failed. */

static void execute_with(char **argv, char *preloaded, char *restarted)
{
	size_t count = 0, kept = 0;
	char path[PATH_MAX], **variables;

	while (environ[count])
		count++;
	variables = calloc(count + 3, sizeof(*variables));
	if (!variables)
		return;
	variables[kept++] = preloaded;
	variables[kept++] = restarted;
	for (size_t i = 0; i < count; i++) {
		if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
			variables[kept++] = environ[i];
	}
	execve(own_path(path), argv, variables);
	free(variables);
}

static void restart(char **argv)
{
	const char *preload = getenv("LD_PRELOAD");
	char name[16] = "", plugin[PATH_MAX], *preloaded, *restarted;

	snprintf(plugin, sizeof(plugin), "%s", library_at(restart));
	prctl(PR_GET_NAME, name);
	preloaded = preloading(dirname(plugin), preload ? preload : "");
	if (asprintf(&restarted, RESTARTED_VARIABLE "=%s/%s", name, preload ? preload : "") < 0)
		restarted = NULL;
	/* LD_PRELOAD could not name such a folder. */
	if (preloaded && restarted && !strpbrk(plugin, ": "))
		execute_with(argv, preloaded, restarted);
	free(preloaded);
	free(restarted);
}

static void tell_recording(enum join_step step)
{
	const char *recording = getenv(RECORDING_VARIABLE);
	struct bell *bell = NULL;
	struct path path;

	if (ich_runtime_path(&path) == 0 && ich_runtime_prepare(path.text) == 0 &&
	    ich_bell_map(AT_FDCWD, path_add(&path, "/" BELL_FILE), &bell) == 0)
		ich_bell_note(bell, recording ? parse_decimal(recording, NULL) : 0, step, 0);
	ich_unmap(bell, sizeof(*bell));
}

static bool has_old_lttng(void)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		if (strstr(map->l_name, "/liblttng-ust.so.0"))
			return true;
	}
	return false;
}

/* glibc gives a constructor the program's arguments. Without AT_BASE, ld.so was run by hand. */
__attribute__((constructor)) static void leave_real_lttng(int argc, char **argv)
{
	int saved_errno = errno;
	bool is_old = has_old_lttng();

	if (!is_old && __libc_single_threaded && getauxval(AT_BASE) &&
	    !getenv(RESTARTED_VARIABLE) && is_starting())
		restart(argv);
	tell_recording(is_old ? JOIN_OLD_LTTNG : JOIN_REAL_LTTNG);
	errno = saved_errno;
}
